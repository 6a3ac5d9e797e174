# Short names for everyday jobs; CMake does the building. Each target installs the packages that it lacks.
BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
# Where scripts/need.sh puts a compiler and libraries for a user without root. Once it is there, it is used.
CONDA_FOLDER ?= .conda

override CONDA_FOLDER := $(abspath $(CONDA_FOLDER))
export PATH := $(CONDA_FOLDER)/bin:$(PATH)
export BUILD CMAKE_FLAGS CONDA_FOLDER JOBS
export OPLEDGER = $(abspath $(BUILD))/opledger
MAKEFLAGS += --no-print-directory

C_FILES = $(shell find include src tests examples bench -name '*.[ch]')
# Those that CMake does not build, less the ones whose headers only the heavy suites have; they lint those.
PROGRAMS = $(shell grep -L '<nvtx3/\|<ggml\|<llama' tests/programs/*.c tests/fuzz/*.c examples/*.c bench/*.c)
# A node that is not Debian's own does not look where Debian keeps eslint's modules.
ESLINT ?= NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint

# $(call compile,FLAGS)
compile = @scripts/build.sh $(BUILD) all -DCMAKE_BUILD_TYPE=Release $(1) $(CMAKE_FLAGS)

SHELL = bash
.SHELLFLAGS = -eo pipefail -c
.NOTPARALLEL:
.PHONY: all release demo test test-heavy test-arm test-abi test-all baselines fuzz install portable macos lint format bench clean

all:
	@scripts/need.sh build
	$(call compile)

# `make test` turns assertions on, and they stay on so that the next `make` is quick. This turns them off again.
release:
	@scripts/need.sh build
	$(call compile,-DOPL_TESTS=OFF)

demo: all
	$(BUILD)/opledger examples/transformer.json.gz
	@echo
	$(BUILD)/opledger layers examples/transformer.json.gz
	@echo
	$(BUILD)/opledger layers examples/opencl_model.opl

# `make test TESTS=tests/cli/read` runs only those of the command's tests.
TESTS ?= tests/cli
test:
	@scripts/need.sh build test
	$(call compile,-DOPL_TESTS=ON)
	cd $(BUILD) && ctest --output-on-failure --no-tests=error --parallel $(JOBS)
	scripts/pytest.sh $(TESTS) --basetemp=$(BUILD)/test-files

# The suites that need PyTorch and the like: gigabytes to download, the first time.
test-heavy: all
	@scripts/need.sh heavy
	venv=$$(scripts/venv.sh torch); "$$venv/bin/python" -m pytest tests/heavy

# The C tests on aarch64, under qemu.
test-arm: export ARM_ROOT = $(abspath $(BUILD))/arm-root
test-arm:
	@scripts/need.sh build arm
	@scripts/arm-root.sh $(ARM_ROOT)
	@CMAKE_TOOLCHAIN_FILE=$(abspath cmake/aarch64.cmake) scripts/build.sh $(BUILD)/arm unit_tests -DOPL_TESTS=ON -DOPL_WERROR=ON
	cd $(BUILD)/arm && ctest --output-on-failure --no-tests=error --parallel $(JOBS)

# The command and the library for macOS, to show that they compile and link. Nothing here can run them.
macos: export MACOS_ROOT = $(abspath $(BUILD))/macos-root
macos:
	@scripts/need.sh build
	@scripts/macos-root.sh $(MACOS_ROOT)
	@CMAKE_TOOLCHAIN_FILE=$(abspath cmake/macos.cmake) scripts/build.sh $(BUILD)/macos all -DOPL_WERROR=ON $(CMAKE_FLAGS)

# Both shared libraries against the released ones. It builds a copy of the sources, with debugging information.
test-abi:
	@scripts/need.sh build test abi
	MAKEFLAGS= JOBS=1 scripts/pytest.sh tests/released

test-all: test test-abi test-heavy test-arm

# At a release: what the guard compares with, remade from that commit.
baselines:
	@scripts/need.sh build test abi
	MAKEFLAGS= PYTHONPATH=tests python3 -m released.renew $(COMMIT)

# Each parser for FUZZ_SECONDS, seeded with the files that `make test` wrote; 0 is a short, seeded run.
FUZZ_SECONDS ?= 600
fuzz:
	@[ -d $(BUILD)/test-files ] || $(MAKE) test
	@scripts/need.sh build test fuzz
	@scripts/build.sh $(BUILD)/fuzz fuzz -DCMAKE_C_COMPILER=clang -DOPL_FUZZ=ON -DOPL_SANITIZE=fuzzer-no-link,address,undefined
	python3 tests/fuzz/run.py $(BUILD)/fuzz/fuzz $(BUILD)/test-files $(BUILD)/fuzz/work $(FUZZ_SECONDS) $(FUZZ)

PREFIX ?= /usr/local
install: release
	cmake --install $(BUILD) --prefix $(PREFIX)
# The loader finds a library in /usr/local/lib only through its cache. A staged install leaves that to its installer.
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then PATH=$$PATH:/sbin ldconfig; fi
# Under sudo, root has written in a user's build folder, and that user's next `make test` could not.
	@if [ -n "$$SUDO_UID" ] && [ "$$(id -u)" = 0 ] && [ ! -O . ]; then chown -hR "$$SUDO_UID:$$SUDO_GID" $(BUILD); fi

# A wheel for glibc 2.28 and later, and a static command, in $(BUILD)/dist.
portable:
	@scripts/portable.sh $(BUILD)

lint:
	@scripts/need.sh build test lint
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	scripts/check_codes.py --check
	scripts/check-includes.sh
	$(ESLINT) --format unix web
	venv=$$(scripts/venv.sh lint); "$$venv/bin/ruff" check .; "$$venv/bin/ruff" format --check .; "$$venv/bin/mypy"
	@cmake -S . -B $(BUILD) -DCMAKE_BUILD_TYPE=Release -DOPL_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	find src tests/unit -name '*.c' | xargs -n 2 -P $(JOBS) clang-tidy --quiet -p $(BUILD) 2>&1 | sed '/ generated\.$$/d'
	printf '%s\n' $(PROGRAMS) | xargs -I @ -P $(JOBS) clang-tidy --quiet @ -- -std=gnu17 -D_GNU_SOURCE -Iinclude -Isrc 2>&1 \
		| sed '/ generated\.$$/d'

format:
	@scripts/need.sh lint
	@echo clang-format; clang-format -i $(C_FILES)
	scripts/check_codes.py
	venv=$$(scripts/venv.sh lint); "$$venv/bin/ruff" check --select I --fix .; "$$venv/bin/ruff" format .

# `make bench BENCH=NAME` runs one benchmark.
bench: release
	@scripts/need.sh bench
	python3 bench/run.py $(BENCH)

clean:
	rm -rf $(BUILD)
