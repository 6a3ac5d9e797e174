"""Remakes tests/released/baseline from a commit, and adds the files that it writes to tests/samples.

Usage: make baselines COMMIT=REVISION
"""

import gzip
import sys
import tempfile
from pathlib import Path

from released import BASELINE, ROOT, abi, answers, promises


def write_samples(product, release):
    """The samples of earlier releases stay, since their files must open for ever."""
    for name, command in answers.WRITERS.items():
        done = product.run(*command.split(), "-o", "sample")
        assert done.returncode == 0, done.stderr
        written = (product.folder / "sample").read_bytes()
        sample = answers.SAMPLES / f"{release}-{name}"
        if not sample.exists():
            sample.write_bytes(gzip.compress(written, mtime=0) if name.endswith(".gz") else written)


def renew(revision, scratch):
    commit = abi.output_of("git", "-C", ROOT, "rev-parse", "--verify", f"{revision}^{{commit}}").strip()
    source, folder = scratch / "source", scratch / "inputs"
    source.mkdir()
    folder.mkdir()
    abi.output_of("git", "-C", ROOT, "archive", "--output", scratch / "source.tar", commit)
    abi.output_of("tar", "-xf", scratch / "source.tar", "-C", source)
    abi.configure(source)
    abi.build(source, "all")

    product = promises.Product(source, source / "build/opledger", folder)
    files = {BASELINE / f"lib{library}.abi": abi.describe(source, library) for library in abi.LIBRARIES}
    files[BASELINE / "commit"] = f"{commit}\n"
    files[promises.FILE] = promises.survey(product)
    write_samples(product, commit[:7])
    for sample in answers.SAMPLES.iterdir():
        if text := answers.record(product.program, sample):
            files[answers.FOLDER / f"{sample.name}.json"] = text
    for path, text in files.items():
        assert str(scratch) not in text and str(ROOT) not in text, f"{path.name} would hold a path of this machine"
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="opledger-release-") as temporary:
        renew(sys.argv[1], Path(temporary))
