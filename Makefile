# Short names for everyday jobs; CMake does the building. Each target installs the packages that it lacks.
BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)

export BUILD
export OPLEDGER = $(abspath $(BUILD))/opledger
MAKEFLAGS += --no-print-directory

C_FILES = $(shell find include src tests examples bench -name '*.[ch]')
# A node that is not Debian's own does not look where Debian keeps eslint's modules.
ESLINT ?= NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint

# $(call compile,FLAGS). The inner make picks its own parallelism, so it does not inherit ours.
define compile
@cmake -S . -B $(BUILD) -DCMAKE_BUILD_TYPE=Release $(1) $(CMAKE_FLAGS) >/dev/null
@MAKEFLAGS=--no-print-directory cmake --build $(BUILD) --parallel $(JOBS) | { grep -v 'Built target' || true; }
endef

SHELL = bash
.SHELLFLAGS = -eo pipefail -c
.NOTPARALLEL:
.PHONY: all demo test test-heavy test-all lint format bench clean

all:
	@scripts/need.sh build
	$(call compile)

demo: all
	$(BUILD)/opledger examples/transformer.json.gz
	@echo
	$(BUILD)/opledger layers examples/transformer.json.gz
	@echo
	$(BUILD)/opledger layers examples/opencl_model.opl

test:
	@scripts/need.sh build test
	$(call compile,-DOPL_TESTS=ON)
	cd $(BUILD) && ctest --output-on-failure --no-tests=error --parallel $(JOBS)
	scripts/pytest.sh tests/cli

# The suites that need PyTorch and the like: gigabytes to download, the first time.
test-heavy: all
	@scripts/need.sh heavy
	venv=$$(scripts/venv.sh torch); "$$venv/bin/python" -m pytest tests/heavy

test-all: test test-heavy

lint:
	@scripts/need.sh build test lint
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	$(ESLINT) --format unix web
	venv=$$(scripts/venv.sh lint); "$$venv/bin/ruff" check .; "$$venv/bin/ruff" format --check .; "$$venv/bin/mypy"
	@cmake -S . -B $(BUILD) -DCMAKE_BUILD_TYPE=Release -DOPL_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	find src -name '*.c' | xargs -n 2 -P $(JOBS) clang-tidy --quiet -p $(BUILD) 2>&1 | sed '/ generated\.$$/d'

format:
	@scripts/need.sh lint
	@echo clang-format; clang-format -i $(C_FILES)
	venv=$$(scripts/venv.sh lint); "$$venv/bin/ruff" check --select I --fix .; "$$venv/bin/ruff" format .

# `make bench BENCH=NAME` runs one benchmark.
bench: all
	@scripts/need.sh bench
	python3 bench/run.py $(BENCH)

clean:
	rm -rf $(BUILD)
