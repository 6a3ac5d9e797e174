"""A digest opens in an opledger that is older or newer than the one that made it."""

import struct
import subprocess

import pytest

from support.cli import ROOT, anomalies, answer, rows, run, select

SAMPLE = ROOT / "tests/samples/digest-v2.opld"
VIEWS = ("summary", "layers", "kernels", "steps", "collectives")


def sample_sections():
    """The file's first bytes, and its sections as [tag, rows]."""
    plain = subprocess.run(["zstd", "-dc", SAMPLE], capture_output=True, check=True).stdout
    sections, at = [], 12
    while at < len(plain):
        end = plain.index(0, at)
        size, count = struct.unpack_from("<II", plain, end + 1)
        first = end + 9
        found = [bytearray(plain[first + size * row : first + size * (row + 1)]) for row in range(count)]
        sections.append([plain[at:end].decode(), found])
        at = first + size * count
    return plain[:12], sections


def changed(tmp_path, change):
    """The sample, after `change` has been given its sections as a list and as a dict."""
    content, sections = sample_sections()
    change(sections, dict(sections))
    for tag, found in sections:
        content += tag.encode() + b"\0" + struct.pack("<II", len(found[0]) if found else 1, len(found))
        content += b"".join(found)
    (tmp_path / "changed.opld").write_bytes(content)
    return tmp_path / "changed.opld"


def assert_opens_with_note(path, words, views=VIEWS):
    for view in views:
        document = answer(view, path)
        assert document["rows"] == rows(view, SAMPLE)
        assert any("newer opledger" in note and words in note for note in document["notes"])
    assert "newer_digest" in anomalies(path)


def test_a_stored_digest_of_version_2_still_opens():
    assert select("module events device_ns", "layers", SAMPLE) == [("(no module)", 3, 9000), ("Linear_0", 3, 3000)]
    assert select("name median_ns", "kernels", SAMPLE) == [("ncclKernel_AllReduce", 3000), ("gemm", 1000)]
    assert select("shapes flops", "ops", "--by", "shapes", "--module", "Linear_0", SAMPLE) == [("[4, 8], [8, 2]", 384)]
    assert anomalies(SAMPLE) == {"unknown_category": 1}


@pytest.mark.parametrize("place", [0, 3, -1])
def test_an_unknown_section_is_skipped(tmp_path, place):
    path = changed(tmp_path, lambda sections, _: sections.insert(place, ["future", [b"abc", b"def"]]))
    assert_opens_with_note(path, "'future'")


@pytest.mark.parametrize("tag", ["header", "labels", "sites", "steps", "cells", "collectives"])
def test_further_fields_of_a_row_are_skipped(tmp_path, tag):
    # The zeros stand for the fields that were added after the sample was made.
    path = changed(tmp_path, lambda _, by_tag: [row.extend(bytes(64) + b"\xff" * 200) for row in by_tag[tag]])
    assert_opens_with_note(path, f"fields of the section '{tag}'")


def test_fields_that_an_older_file_lacks_are_not_recorded(tmp_path):
    def shorten(_, by_tag):
        del by_tag["header"][0][56:]

    path = changed(tmp_path, shorten)
    assert rows("layers", path) == rows("layers", SAMPLE)
    assert "newer_digest" not in anomalies(path)


def test_an_unknown_anomaly_code_is_a_note(tmp_path):
    def recode(_, by_tag):
        by_tag["anomalies"][0][:4] = struct.pack("<I", 9999)

    assert_opens_with_note(changed(tmp_path, recode), "codes in the section 'anomalies'")


def test_unknown_phases_and_collective_types_keep_their_time(tmp_path):
    def recode(_, by_tag):
        for site in by_tag["sites"]:
            site[21] = 200
        for collective in by_tag["collectives"]:
            collective[4] = 200

    path = changed(tmp_path, recode)
    assert_opens_with_note(path, "codes in the section 'sites'", ["kernels", "steps"])
    assert set(select("phase", "layers", path)) == {"unknown"}
    assert select("type calls", "collectives", path) == [("unknown", 3)]


@pytest.mark.parametrize("tag", ["names", "labels", "sites", "header", "steps", "end"])
def test_a_digest_without_a_section_that_others_refer_to_is_damaged(tmp_path, tag):
    path = changed(tmp_path, lambda sections, by_tag: sections.remove([tag, by_tag[tag]]))
    assert "damaged" in run("summary", path, status=1).stderr
