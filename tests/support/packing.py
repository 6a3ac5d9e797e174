"""Compresses test inputs with compressors that are not the program's own."""

import gzip
import subprocess


def pack(data, suffix):
    """Compress for a file whose name ends in `suffix`: .gz, .zst, or anything else for no compression."""
    if suffix == ".gz":
        return gzip.compress(data, mtime=0)
    if suffix == ".zst":
        return subprocess.run(["zstd", "-q", "-c"], input=data, capture_output=True, check=True).stdout
    return data
