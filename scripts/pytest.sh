#!/bin/sh
# Usage: pytest.sh ARGUMENT...
# Runs pytest with a Python that has it: the first on PATH (pyenv, conda) does not see the system's packages.
# With JOBS set and pytest-xdist at hand, that many test files run at once.
set -eu

for python in ${PYTHON:-} /usr/bin/python3 python3; do
    if "$python" -c 'import pytest' 2>/dev/null; then
        if [ "${JOBS:-1}" -gt 1 ] && "$python" -c 'import xdist' 2>/dev/null; then
            set -- --numprocesses "$JOBS" --dist loadfile "$@"
        fi
        exec "$python" -m pytest "$@"
    fi
done
echo "No Python here can import pytest. Install it, or set PYTHON to one that can." >&2
exit 1
