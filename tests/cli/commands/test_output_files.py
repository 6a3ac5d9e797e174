"""What -o does, in every command that writes a file."""

import gzip
import io
import os
import pty
import random
import stat
import subprocess
import zipfile

import pytest

from support.cli import BINARY, EXAMPLE, ROOT, rows, run
from support.exports import training

RECORDING = ROOT / "tests" / "samples" / "recording-v1.opl"
FORMATS = ("perfetto", "chrome", "folded", "sqlite", "xlsx", "tvm", "html", "digest")


def standard_output(*args, **options):
    return subprocess.run([BINARY, *args], capture_output=True, check=True, **options).stdout


def contents(data):
    """A workbook states when it was made, so only its sheets are compared."""
    if not data.startswith(b"PK"):
        return data
    book = zipfile.ZipFile(io.BytesIO(data))
    return {name: book.read(name) for name in book.namelist() if name.startswith("xl/")}


def record(output, **options):
    return run("record", "-o", output, "--", "sh", "-c", f'cp "{RECORDING}" "$OPLEDGER_RECORD_FOLDER/1.opl"', **options)


@pytest.mark.parametrize("to", FORMATS)
def test_a_file_its_gzip_and_standard_output_hold_the_same(trace, tmp_path, to):
    command = ("export", "--to", to, training(trace).write(), "-o")
    run(*command, tmp_path / "out")
    run(*command, tmp_path / "out.gz")
    expected = contents((tmp_path / "out").read_bytes())
    assert expected
    assert contents(gzip.decompress((tmp_path / "out.gz").read_bytes())) == expected
    assert contents(standard_output(*command, "-", cwd=tmp_path)) == expected
    assert sorted(os.listdir(tmp_path)) == ["out", "out.gz", "trace.json"]


def test_a_large_export_is_compressed_whole_and_reads_back(tmp_path):
    run("export", "--to", "chrome", "-o", tmp_path / "out.json.gz", EXAMPLE)
    plain = standard_output("export", "--to", "chrome", "-o", "-", EXAMPLE)
    assert gzip.decompress((tmp_path / "out.json.gz").read_bytes()) == plain
    assert (tmp_path / "out.json.gz").stat().st_size < len(plain) / 4
    assert rows("steps", tmp_path / "out.json.gz") == rows("steps", "-", stdin=plain)


@pytest.mark.parametrize("size", [0, 1, 700_001])
def test_bytes_that_do_not_compress_survive(tmp_path, size):
    (tmp_path / "noise").write_bytes(noise := random.Random(size).randbytes(size))
    run("record", "-o", tmp_path / "out.gz", "--", "sh", "-c", f'cp "{tmp_path}/noise" "$OPLEDGER_RECORD_FOLDER/1.opl"')
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == noise


def test_a_workbook_is_appended_to_standard_output_when_the_shell_says_so(trace, tmp_path):
    (tmp_path / "log").write_bytes(b"before")
    with (tmp_path / "log").open("ab") as log:
        subprocess.run([BINARY, "export", "--to", "xlsx", "-o", "-", training(trace)], stdout=log, check=True)
    assert (tmp_path / "log").read_bytes().startswith(b"beforePK")


def test_the_page_of_a_diff_takes_the_place_of_its_table(trace, tmp_path):
    given = training(trace).write()
    run("diff", given, given, "-o", tmp_path / "page.html")
    assert run("diff", given, given, "-o", "-").stdout == (tmp_path / "page.html").read_text()


def test_binary_output_is_kept_off_a_terminal(trace):
    ours, terminal = pty.openpty()
    done = subprocess.run([BINARY, "digest", "-o", "-", training(trace)], stdout=terminal, stderr=subprocess.PIPE)
    os.close(ours)
    os.close(terminal)
    assert done.returncode == 2 and b"redirect" in done.stderr


def test_record_leaves_standard_output_to_the_program():
    assert "standard output" in record("-", status=2).stderr


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
@pytest.mark.parametrize("writer", ["html", "xlsx", "record"])
def test_a_replaced_file_keeps_its_mode_and_its_links(trace, tmp_path, writer, mode):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(mode)
    link.symlink_to(target)
    if writer == "record":
        record(link)
    else:
        run("export", "--to", writer, "-o", link, training(trace))
    assert link.is_symlink() and target.read_bytes() != b"old"
    assert stat.S_IMODE(target.stat().st_mode) == mode


def test_a_new_file_follows_the_umask(trace, tmp_path):
    standard_output("report", "-o", tmp_path / "new", training(trace), umask=0o027)
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o640
