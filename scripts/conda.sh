#!/bin/sh
# Usage: conda.sh FOLDER PACKAGE...
# Makes FOLDER an environment that has these packages of conda-forge, with the conda, mamba or micromamba that the user
# already has. Exits with 127 if there is none.
set -eu
folder=$1
shift

asked=$folder/opledger-packages.txt
new=
for package in "$@"; do
    grep -qsxF "$package" "$asked" || new="$new $package"
done
[ -n "$new" ] || exit 0

# In a shell that conda has set up, `conda` is a function, and only these variables lead to the program.
for conda in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda ''; do
    ! command -v "$conda" >/dev/null || break
done
[ -n "$conda" ] || exit 127

echo "Installing from conda-forge into $folder:$new" >&2
if [ -f "$asked" ]; then
    action=install
else
    # The list is written last, so a folder of conda's without it is what an interrupted run left.
    [ ! -d "$folder/conda-meta" ] && [ ! -f "$folder/.mambarc" ] || rm -rf "$folder"
    action=create
fi
"$(dirname "$0")/quietly.sh" "$conda" $action --yes --prefix "$folder" --override-channels -c conda-forge "$@"
# shellcheck disable=SC2086
printf '%s\n' $new >>"$asked"
