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
for folder in base trace io read link ledger views write api; do
    allowed="$allowed $folder/"
    # shellcheck disable=SC2086
    if [ "$folder" = read ]; then allow read $allowed record/format.h; else allow "$folder" $allowed; fi
done
allow record record/
allow attach attach/
allow cli cli/
exit $status
