#!/bin/sh
# Usage: quietly.sh COMMAND...
# Runs the command, and shows what it printed only if it fails.
output=$("$@" 2>&1) && exit
printf '%s\n' "$output" >&2
exit 1
