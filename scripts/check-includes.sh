#!/bin/sh
# Data flows one way: a folder of src/ includes only from those to its left, and the clients only public headers.
set -eu
status=0

allow() {
    folder=$1
    shift
    pattern=$(echo "$*" | tr ' ' '|')
    if grep -rnsE '^#include "[^"]*/' "src/$folder" | grep -vE "#include \"($pattern)"; then
        echo "src/$folder may include only: $*" >&2
        status=1
    fi
}

allowed=
for folder in base io trace semantics read link ledger graph digest query analysis views screen export report api; do
    allowed="$allowed $folder/"
    # shellcheck disable=SC2086
    if [ "$folder" = read ]; then allow read $allowed record/format.h; else allow "$folder" $allowed; fi
done
# One format's reader never includes another's.
for reader in src/read/*/; do
    name=$(basename "$reader")
    if grep -rnE '^#include "read/[^"]*/' "$reader" | grep -vE "#include \"read/($name|trace_event)/"; then
        echo "src/read/$name may not include another reader" >&2
        status=1
    fi
done
allow record record/
allow attach attach/ record/tracer.h record/format.h
allow cli cli/
exit $status
