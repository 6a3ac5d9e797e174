#!/bin/sh
# Usage: need.sh GROUP...
# Provides what the named groups need. With root on Debian or Ubuntu it installs the missing packages. Otherwise, if the
# machine cannot build as it is, it puts a compiler and the libraries from conda-forge in $CONDA_FOLDER, which the
# Makefile has first on PATH.
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
build=${BUILD:-$scripts/../build}
conda_folder=${CONDA_FOLDER:-${scripts%/*}/.conda}

debian_packages_of() {
    case $1 in
    build) "$scripts/packages.sh" apt build optional ;;
    test) "$scripts/packages.sh" apt test ;;
    lint) echo clang-format clang-tidy eslint opencl-c-headers ;;
    bench) echo python3 time isal zstd ;;
    heavy) echo git clang-tidy ocl-icd-opencl-dev pocl-opencl-icd libpapi-dev openssh-server openssh-client chromium cmark-gfm ;;
    abi) echo abigail-tools ;;
    fuzz) echo clang libclang-rt-dev ;;
    arm) echo gcc-aarch64-linux-gnu qemu-user ;;
    venv) echo python3 python3-venv ;;
    sources) echo dpkg-dev ;;
    *) echo "need.sh: no group named '$1'" >&2 && return 2 ;;
    esac
}

is_debian() {
    command -v dpkg-query >/dev/null && command -v apt-get >/dev/null
}

# Prints those of the packages that Debian has not installed. On another system that is all of them.
not_installed() {
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        echo "$installed" | grep -qxF "installed $package" || printf ' %s' "$package"
    done
}

# A cluster has sudo too, but it would ask for a password, refuse, and report the attempt. So the groups tell.
may_install() {
    [ "$(id -u)" -eq 0 ] || { command -v sudo >/dev/null && id -Gn | grep -qwE 'sudo|admin|wheel'; }
}

install_with_apt() {
    sudo=
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    echo "Installing missing packages with ${sudo:+sudo }apt-get: $*" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    $sudo apt-get update -qq >&2 || echo "apt-get update failed; trying the package lists at hand" >&2
    "$scripts/quietly.sh" $sudo env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 "$@"
}

# Prints the rows of packages.txt that stand between this machine and a build. CMake itself is the judge.
lacking() {
    rm -f "$build/probe/missing.txt"
    # shellcheck disable=SC2086
    if ! cmake -S "$scripts/.." -B "$build/probe" -DOPL_TESTS="${with_tests:-OFF}" ${CMAKE_FLAGS:-} >/dev/null 2>&1; then
        grep -s . "$build/probe/missing.txt" || echo build ${with_tests:+cmocka}
        rm -rf "$build/probe"
    fi
    [ -n "$with_tests" ] || return 0
    "$scripts/pytest.sh" --version >/dev/null 2>&1 || echo pytest
    command -v pkg-config >/dev/null || echo pkg-config
}

# shellcheck disable=SC2046,SC2086
provide_without_root() {
    if [ ! -f "$conda_folder/opledger-packages.txt" ]; then
        rows=$(lacking | tr '\n' ' ')
        [ -n "$rows" ] || return 0
        # What CMake found of the system's would not go with conda's compiler.
        rm -f "$build/CMakeCache.txt"
    fi
    if [ "$(uname)" = Darwin ]; then
        "$scripts/how-to-install.sh" $rows >&2
        exit 1
    fi
    status=0
    "$scripts/conda.sh" "$conda_folder" $("$scripts/packages.sh" conda build optional ${with_tests:+test}) || status=$?
    [ $status -eq 127 ] || return $status
    if [ -z "$missing" ] || echo "$rows" | grep -q too-old; then
        as_root=
    elif is_debian; then
        as_root=", or have root run: apt-get install$missing"
    else
        as_root=", or have root run: dnf install $("$scripts/packages.sh" dnf $rows)"
    fi
    echo "Packages are missing: put conda, mamba or micromamba on PATH (no root is needed) and run make again$as_root" >&2
    exit 1
}

wanted= for_others= with_build= with_tests=
for group in "$@"; do
    packages=$(debian_packages_of "$group")
    wanted="$wanted $packages"
    case $group in
    build) with_build=ON ;;
    test) with_tests=ON ;;
    *) for_others="$for_others $packages" ;;
    esac
done

# Once conda's compiler is in use, it stays so, even under `sudo make install`.
if [ -n "$with_build" ] && [ -f "$conda_folder/opledger-packages.txt" ]; then
    missing=
    provide_without_root
    with_build= wanted=$for_others
fi

# shellcheck disable=SC2086
missing=${wanted:+$(not_installed $wanted)}
[ -n "$missing" ] || exit 0
if is_debian && may_install; then
    # shellcheck disable=SC2086
    install_with_apt $missing
    exit
fi

[ -z "$with_build" ] || provide_without_root
# Not an error: these may be there under other names, and what is really missing shows when it is used.
# shellcheck disable=SC2086
others=${for_others:+$(not_installed $for_others)}
[ -z "$others" ] || echo "Nothing more is installed for you. You need the equivalents of Debian's$others" >&2
