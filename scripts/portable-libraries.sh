#!/bin/bash
# Usage: portable-libraries.sh FOLDER
# Builds archives of SQLite, ISA-L and libxlsxwriter in FOLDER, with the `cc` on PATH and CFLAGS. conda-forge has no
# archives of them, and Debian's are made for a later glibc. The sources are the distribution's, which apt verifies.
set -euo pipefail
folder=$(realpath -m "$1")
quietly=$(dirname "$(realpath "$0")")/quietly.sh
export CC=cc CFLAGS="${CFLAGS:--O2} -fPIC"
jobs=${JOBS:-2}

# The mark of a finished folder is this script with its flags, so that a change of either makes the folder afresh.
recipe=$(cat "$0" && echo "$CFLAGS")
[ "$recipe" != "$(cat "$folder/complete" 2>/dev/null)" ] || exit 0
rm -rf "$folder"/{apt,sources,include,lib,licences}
mkdir -p "$folder"/{apt/lists/partial,apt/parts,sources,include,lib,licences}

echo "Fetching the sources of SQLite, ISA-L and libxlsxwriter" >&2
# apt gets lists of its own, from the mirrors that the system uses, so it needs no root.
distribution=$(. /etc/os-release && echo "${NAME%% *}")
# shellcheck disable=SC2016
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' "Origin: $distribution" 'Identifier: Packages' |
    sort -u >"$folder/apt/sources.list"
if [ ! -s "$folder/apt/sources.list" ]; then
    echo "apt has no package lists of $distribution; as root, run: apt-get update" >&2
    exit 1
fi
apt=(apt-get -o Dir::Etc::SourceList="$folder/apt/sources.list" -o Dir::Etc::SourceParts="$folder/apt/parts"
    -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt" -o APT::Sandbox::User="$(id -un)")
cd "$folder/sources"
"$quietly" "${apt[@]}" update
"$quietly" "${apt[@]}" source sqlite3 libisal libxlsxwriter

build_sqlite() {
    cd sqlite3-*/
    CFLAGS=-O0 ./configure --disable-tcl --disable-readline
    make sqlite3.c
    # A static program could not load an extension. Debian and conda have the math functions, which `sql` offers.
    # shellcheck disable=SC2086
    cc $CFLAGS -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_ENABLE_MATH_FUNCTIONS -c sqlite3.c
    ar rcs "$folder/lib/libsqlite3.a" sqlite3.o
    cp sqlite3.h "$folder/include"
}

build_isal() {
    cd libisal-*/
    make -j "$jobs" -f Makefile.unx units=igzip lib
    cp bin/isa-l.a "$folder/lib/libisal.a"
    mkdir "$folder/include/isa-l"
    cp include/*.h "$folder/include/isa-l"
}

# Its own CMake files do not work with CMake 4. MD5 serves only images, and Debian's build takes it from OpenSSL.
build_xlsxwriter() {
    cd libxlsxwriter-*/
    # shellcheck disable=SC2086
    cc $CFLAGS -DUSE_NO_MD5 -DNOCRYPT -DNOUNCRYPT -Iinclude -c src/*.c third_party/minizip/{ioapi,zip}.c \
        third_party/tmpfileplus/tmpfileplus.c
    ar rcs "$folder/lib/libxlsxwriter.a" ./*.o
    cp -r include/* "$folder/include"
}

echo "Building them" >&2
# They are built side by side, since SQLite is a single file and takes one core for the longest.
declare -A builders
for library in sqlite isal xlsxwriter; do
    "build_$library" >"$library.log" 2>&1 &
    builders[$library]=$!
done
for library in "${!builders[@]}"; do
    wait "${builders[$library]}" || { cat "$library.log" >&2 && wait && exit 1; }
done

for source in */; do
    cp "$source/debian/copyright" "$folder/licences/${source%/}"
done
cd "$folder"
rm -rf apt sources
echo "$recipe" >complete
