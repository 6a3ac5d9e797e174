#!/bin/bash
# Usage: portable.sh [FOLDER]
# Builds for machines with glibc 2.28 or later, such as RHEL 8. FOLDER/dist, by default build/dist, then holds:
#
#   opledger-*-manylinux_2_28_*.whl   the Python package and the command, with every library but glibc linked in
#   opledger                          the command as one static file
#   libopledger_attach.so             which `opledger record` needs beside that file
#   THIRD-PARTY.txt                   the licences of what is linked in
#
# It runs on Debian or Ubuntu, with conda, mamba or micromamba, and needs no root. CFLAGS replaces the optimisation.
set -euo pipefail
scripts=$(dirname "$(realpath "$0")")
folder=$(realpath -m "${1:-$scripts/../build}")
work=$folder/portable dist=$folder/dist tools=$folder/portable/conda
export JOBS=${JOBS:-$(nproc)}

case $(uname -m) in
x86_64) platform=linux-64 ;;
aarch64) platform=linux-aarch64 ;;
*) echo "portable.sh builds for x86_64 and aarch64, not $(uname -m)" >&2 && exit 1 ;;
esac
if ! command -v apt-get >/dev/null; then
    echo "portable.sh takes some sources from apt; run it on Debian or Ubuntu, and copy what it makes" >&2
    exit 1
fi
"$scripts/need.sh" sources

mkdir -p "$work"
"$scripts/conda.sh" "$tools" "sysroot_$platform=2.28" gcc=14 binutils make cmake ninja nasm tk python=3.12 pip \
    zlib zstd-static liblzma-static || {
    [ $? -ne 127 ] || echo "portable.sh needs conda, mamba or micromamba on PATH" >&2
    exit 1
}
export PATH=$tools/bin:$PATH CC=cc
unset CONDA_PREFIX LDFLAGS CPPFLAGS MAKEFLAGS
"$scripts/quietly.sh" python -m pip install -r "$scripts/../requirements/portable.txt"
"$scripts/portable-libraries.sh" "$work/libraries"

# conda keeps a package's licence only in its cache, which the user may clear, so they are gathered once.
licence_folder() {
    python -c 'import json, sys; print(json.load(sys.stdin)["link"]["source"] + "/info/licenses")' \
        <"$(echo "$tools/conda-meta/$1"-[0-9]*.json)"
}
print_licences() {
    echo "opledger is linked with parts of the libraries below. glibc is only in the static command."
    echo "It also holds GCC's demangler and runtime, under the GNU GPL with exceptions that allow any use when linked."
    for package in zlib zstd liblzma "sysroot_$platform"; do
        printf '\n==== %s ====\n\n' "${package/sysroot*/glibc}"
        find "$(licence_folder "$package")" -type f | sort | xargs -d '\n' cat
    done
    for licence in "$work"/libraries/licences/*; do
        printf '\n==== %s ====\n\n' "${licence##*/}"
        cat "$licence"
    done
}
if [ ! "$work/THIRD-PARTY.txt" -nt "$work/libraries/complete" ]; then
    print_licences >"$work/licences.partial"
    mv "$work/licences.partial" "$work/THIRD-PARTY.txt"
fi

echo "Building opledger" >&2
rm -rf "$work/wheel" "$dist"
CMAKE_BUILD_PARALLEL_LEVEL=$JOBS "$scripts/quietly.sh" python -m pip wheel --no-deps --no-build-isolation \
    --wheel-dir "$work/wheel" -C build-dir="$work/build" -C cmake.define.OPL_PORTABLE=ON \
    -C cmake.define.CMAKE_PREFIX_PATH="$work/libraries" -C cmake.define.OPL_THIRD_PARTY_LICENCES="$work/THIRD-PARTY.txt" \
    -C cmake.build-type=None -C cmake.define.CMAKE_C_FLAGS="${CFLAGS:--O2} -DNDEBUG" "$scripts/.."

# auditwheel refuses a wheel that needs more than the policy allows, and otherwise gives it the tag.
"$scripts/quietly.sh" auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir "$dist" "$work"/wheel/*.whl
cp "$work/build/static/opledger" "$work/build/libopledger_attach.so" "$work/THIRD-PARTY.txt" "$dist"
patchelf --remove-rpath "$dist/libopledger_attach.so"
ls -d "$dist"/*
