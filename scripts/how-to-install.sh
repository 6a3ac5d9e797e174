#!/bin/sh
# Usage: how-to-install.sh NAME...
# Says that these rows of packages.txt are missing, and gives the commands that install them on this machine. The name
# too-old leaves out the system's own. CMake prints it, and leaves an indented line as it is.
set -eu
names=$*
packages() { sh "$(dirname "$0")/packages.sh" "$@"; }

echo "opledger cannot be built without: $(packages said "$@")."
if [ "$(uname)" = Darwin ]; then
    echo "  xcode-select --install; brew install $(packages brew "$@" optional)"
    exit
fi
if [ "${names#*too-old}" != "$names" ]; then
    echo "This system's own package is too old."
elif command -v apt-get >/dev/null; then
    printf 'With root, run:\n  sudo apt-get install %s\n' "$(packages apt "$@" optional)"
elif command -v dnf >/dev/null; then
    printf 'With root, run:\n  sudo dnf install %s\n' "$(packages dnf "$@")"
fi
# conda's compiler sees only conda's libraries, so it needs them all.
printf 'Without root, run this in an active conda environment:\n  conda install -c conda-forge %s\n' \
    "$(packages conda build optional "$@")"
