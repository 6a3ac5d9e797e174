#!/bin/sh
# Usage: arm-root.sh FOLDER
# Unpacks Debian's arm64 libraries there. It has package lists of its own, so the system gains no architecture.
set -eu
root=$(realpath -m "$1")
# The mark of a finished folder is a copy of this script, so that a new package here makes the folder afresh.
! cmp -s "$0" "$root/complete" || exit 0
[ ! -e "$root/complete" ] || rm -r "$root"

echo "Fetching arm64 libraries into $root" >&2
mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
: >"$root/apt/status"
set -- -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 \
    -o Dir::State::Lists="$root/apt/lists" -o Dir::State::Status="$root/apt/status" -o Dir::Cache="$root/apt" \
    -o Dir::Cache::Archives="$root/apt/archives"
apt-get "$@" update || echo "apt-get update failed; trying the package lists that came" >&2
apt-get "$@" install -y --download-only --no-install-recommends libc6-dev libisal-dev zlib1g-dev libzstd-dev \
    liblzma-dev libsqlite3-dev libxlsxwriter-dev libiberty-dev libcmocka-dev
for package in "$root"/apt/archives/*.deb; do
    dpkg-deb -x "$package" "$root"
done
# Absolute links would lead out of the folder, to this machine's own libraries.
find "$root/usr/lib" "$root/lib" -lname '/*' | while read -r link; do
    ln -sfn "$root$(readlink "$link")" "$link"
done
rm -r "$root/apt"
cp "$0" "$root/complete"
