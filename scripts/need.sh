#!/bin/sh
# Usage: need.sh GROUP...
# Installs whichever Debian or Ubuntu packages of the named groups are missing.
set -eu

packages_of() {
    case $1 in
    build) echo build-essential cmake pkg-config libisal-dev zlib1g-dev libzstd-dev liblzma-dev libsqlite3-dev libxlsxwriter-dev libiberty-dev ;;
    test) echo libcmocka-dev python3 python3-pytest python3-pytest-xdist zstd zsh ;;
    lint) echo clang-format clang-tidy eslint opencl-c-headers ;;
    bench) echo python3 time isal ;;
    heavy) echo git clang-tidy ocl-icd-opencl-dev pocl-opencl-icd libpapi-dev openssh-server openssh-client chromium ;;
    abi) echo abigail-tools ;;
    fuzz) echo clang libclang-rt-dev ;;
    arm) echo gcc-aarch64-linux-gnu qemu-user ;;
    venv) echo python3 python3-venv ;;
    *) echo "need.sh: no group named '$1'" >&2 && return 2 ;;
    esac
}

wanted=
for group in "$@"; do
    wanted="$wanted $(packages_of "$group")"
done

# Not an error: the build says what is really missing.
if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed for you. You need the equivalents of:$wanted" >&2
    exit 0
fi

# shellcheck disable=SC2086
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' $wanted 2>/dev/null || true)
missing=
for package in $wanted; do
    echo "$installed" | grep -qxF "installed $package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=
if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing and there is no sudo. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    sudo=sudo
fi

echo "Installing missing packages with ${sudo:+sudo }apt-get:$missing" >&2
# One unreachable source fails the update, though the others may have all that is needed.
$sudo apt-get update -qq >&2 || echo "apt-get update failed; trying the package lists at hand" >&2
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 $missing >&2
