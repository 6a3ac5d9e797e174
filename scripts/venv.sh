#!/bin/sh
# Usage: venv.sh NAME
# Makes or reuses a virtual environment from requirements/NAME.txt, and prints its folder.
# It lives in $OPLEDGER_VENVS, or else in the build folder.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
requirements=$root/requirements/${1:?usage: venv.sh NAME}.txt
[ -f "$requirements" ] || { echo "venv.sh: $requirements does not exist" >&2 && exit 2; }

parent=${OPLEDGER_VENVS:-${BUILD:-$root/build}/venvs}
mkdir -p "$parent"
venv=$(cd "$parent" && pwd)/$1

# The copy of the list is made last, so an interrupted install is done again.
if ! cmp -s "$requirements" "$venv/requirements.txt" || [ ! -x "$venv/bin/python" ]; then
    "$root/scripts/need.sh" venv
    echo "Installing requirements/$1.txt into $venv" >&2
    python3 -m venv --clear "$venv" >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$requirements" >&2
    cp "$requirements" "$venv/requirements.txt"
fi
echo "$venv"
