#!/bin/bash
# Usage: build.sh FOLDER TARGET [CMAKE_FLAG...]
# Configures and builds, JOBS files at once. It prints warnings and errors, and of the progress only one line.
set -euo pipefail
folder=$1 target=$2
shift 2

cmake -S "$(dirname "$0")/.." -B "$folder" "$@" >/dev/null

# make begins each step with [ 42%], and ninja with [12/345].
hide_progress() {
    local line progress='^\[[ 0-9/%]+\]' announced='' clear=''
    while IFS= read -r line; do
        if [[ ! $line =~ $progress ]]; then
            [[ $line == ninja:\ no\ work* || $line == --\ * ]] || printf "$clear%s\n" "$line"
        elif [[ $line == *Building* && -t 1 ]]; then
            clear='\r\033[K'
            printf "$clear%s" "Building in $folder/ ${line%%]*}]"
        elif [[ $line == *Building* && ! $announced ]]; then
            announced=yes
            echo "Building in $folder/"
        fi
    done
    printf '%b' "$clear"
}

# The inner make picks its own parallelism, so it does not inherit that of the outer one.
MAKEFLAGS=--no-print-directory cmake --build "$folder" --parallel "${JOBS:-2}" --target "$target" | hide_progress
