#!/bin/sh
# Usage: packages.sh COLUMN WORD...
# Prints the packages of one column of packages.txt (apt, dnf, conda or brew) for the named groups or rows. The column
# `said` gives what to call them in a sentence.
set -eu
column=$1
shift
awk -v column="$column" -v wanted=" $* " '
    /^#/ || !(index(wanted, " " $1 " ") || index(wanted, " " $2 " ")) { next }
    column == "said" {
        for (at = 7; at <= NF; at++)
            line = line (at > 7 ? " " : line ? ", " : "") $at
        next
    }
    {
        count = split(column == "apt" ? $3 : column == "dnf" ? $4 : column == "conda" ? $5 : $6, packages, ",")
        for (at = 1; at <= count; at++)
            if (packages[at] != "-" && !seen[packages[at]]++)
                line = line (line ? " " : "") packages[at]
    }
    END { print line }
' "$(dirname "$0")/packages.txt"
