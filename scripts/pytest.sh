#!/bin/sh
# Usage: pytest.sh ARGUMENT...
# Runs pytest with a Python that has it: the first on PATH (pyenv, conda) does not see the system's packages.
set -eu

for python in ${PYTHON:-} /usr/bin/python3 python3; do
    if "$python" -c 'import pytest' 2>/dev/null; then
        exec "$python" -m pytest "$@"
    fi
done
echo "No Python here can import pytest. Install it, or set PYTHON to one that can." >&2
exit 1
