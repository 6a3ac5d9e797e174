#!/bin/sh
# Usage: macos-root.sh FOLDER
# Puts a compiler for macOS there, Zig's from PyPI, and conda-forge's libraries for Apple silicon.
set -eu
scripts=$(dirname "$0")
root=$(realpath -m "$1")
mkdir -p "$root"

CONDA_SUBDIR=osx-arm64 CONDA_OVERRIDE_OSX=11.0 "$scripts/conda.sh" "$root/conda" zlib zstd liblzma-devel libsqlite libcxx || {
    [ $? -ne 127 ] || echo "macos-root.sh needs conda, mamba or micromamba on PATH" >&2
    exit 1
}
venv=$("$scripts/venv.sh" zig)
ln -sf "$venv"/lib/*/site-packages/ziglang/zig "$root/zig"
