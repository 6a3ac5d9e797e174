"""Raw ts_track records: their slices, their clocks, and the tags that make up a copy."""

import pytest

from support.ascend import FIRST_TICK, RAW_EPOCH, raw_folder, record, tagged
from support.cli import anomalies, rows, run, select


def lives(path):
    """(received, started, ended) of each copy, after RAW_EPOCH."""
    found = select("received_ns start_ns end_ns", "copies", "--raw", path)
    return [tuple(None if ns is None else ns - RAW_EPOCH for ns in times) for times in found]


def faults(path):
    """`check`'s counts, less the launches, which raw records never have."""
    return {code: count for code, count in anomalies(path).items() if code != "no_launch"}


@pytest.mark.parametrize(
    ("tags", "copies", "problems"),
    [
        ("RSE", [(1, 2, 3)], {}),
        ("RSERSE", [(1, 2, 3), (4, 5, 6)], {}),
        ("RRSE", [(1, 3, 4)], {"copy_repeated_tag": 1}),
        ("RSSE", [(1, 2, 4)], {"copy_repeated_tag": 1}),
        ("RSEE", [(1, 2, 3)], {"copy_repeated_tag": 1}),
        ("RUSE", [(1, 3, 4)], {"copy_unknown_tag": 1}),
        ("SE", [(None, 1, 2)], {"copy_missing_receive": 1}),
        ("RE", [(1, None, 2)], {"copy_missing_start": 1}),
        ("RSRSE", [(1, 2, None), (3, 4, 5)], {"copy_missing_end": 1}),
        ("RS", [(1, 2, None)], {}),
    ],
)
def test_tags_become_copies(tmp_path, tags, copies, problems):
    raw_folder(tmp_path, tagged(tags))
    assert lives(tmp_path) == copies
    assert select("complete", "copies", "--raw", tmp_path) == [None not in copy for copy in copies]
    found = faults(tmp_path)
    assert found.pop("incomplete_copy", 0) == sum(None in copy[1:] for copy in copies)
    assert found == problems


def test_check_names_the_stream_and_task(tmp_path):
    raw_folder(tmp_path, tagged("RRSE") + tagged("RRRSE", 10, stream=4, task=6))
    repeats = [row for row in rows("check", tmp_path) if row["code"] == "copy_repeated_tag"]
    found = {(row["message"].split("stream ")[-1], row["count"]) for row in repeats}
    assert found == {("3, task 5", 1), ("4, task 6", 2)}


def test_a_copy_with_a_start_and_an_end_is_a_device_event(tmp_path):
    raw_folder(tmp_path, tagged("RUSE") + tagged("SUE", 10, task=6) + tagged("RS", 20, task=7))
    assert select("events copy_ns span_ns", "summary", tmp_path) == [(2, 3, 10)]
    columns = "direction events bytes wait_ns device_ns exposed_ns"
    assert select(columns, "copies", tmp_path) == [("unknown", 2, None, 2, 3, 3)]


def test_each_stream_and_task_has_its_own_machine(tmp_path):
    keys = [(3, 5), (3, 6), (4, 5)]
    records = [
        record(tag, 10 * n + k, stream=stream, task=task)
        for n, tag in enumerate("RSE")
        for k, (stream, task) in enumerate(keys)
    ]
    raw_folder(tmp_path, b"".join(records))
    assert lives(tmp_path) == [(0, 10, 20), (1, 11, 21), (2, 12, 22)]
    assert select("stream task", "copies", "--raw", tmp_path) == keys


def test_records_are_taken_in_order_of_time(tmp_path):
    assert lives(raw_folder(tmp_path, record("E", 3) + record("R", 1) + record("S", 2))) == [(1, 2, 3)]


def test_a_stream_id_is_its_low_11_bits(tmp_path):
    raw_folder(tmp_path, tagged("RS", stream=3 | 1 << 11) + record("E", 3, stream=3 | 1 << 15))
    assert select("stream complete", "copies", "--raw", tmp_path) == [(3, True)]


def test_other_records_and_files_are_skipped(tmp_path):
    raw_folder(tmp_path, record("S", 0, kind=15) + bytes(40) + tagged("RSE") + record("R", 9, kind=12))
    for name in ("ts_track.data.0.slice_0.done", "ts_track.aiv_data.0.slice_0"):
        (tmp_path / "device_0/data" / name).write_bytes(tagged("RSE", 50))
    assert (lives(tmp_path), faults(tmp_path)) == ([(1, 2, 3)], {})


def test_slices_are_one_stream_in_numeric_order(tmp_path):
    raw_folder(tmp_path, tagged("RSE" * 5), slices=23)
    assert lives(tmp_path) == [(n, n + 1, n + 2) for n in range(1, 16, 3)]


def test_a_partial_record_at_the_beginning_is_dropped_and_reported(tmp_path):
    raw_folder(tmp_path, tagged("ERSE")[13:])
    assert lives(tmp_path) == [(2, 3, 4)]
    assert faults(tmp_path)


def test_each_device_has_its_own_clock(tmp_path):
    raw_folder(tmp_path, tagged("RSE"))
    raw_folder(tmp_path, tagged("RSE"), device=1, mhz="100")
    assert select("device device_ns", "copies", "--raw", tmp_path) == [(0, 1), (1, 10)]


@pytest.mark.parametrize(
    ("clock", "first", "times"),
    [
        ({"mhz": "100"}, 0, (10, 20, 30)),
        ({"mhz": "12.5"}, 0, (80, 160, 240)),
        ({"host_lead": 777}, 0, (778, 779, 780)),
        ({"cntvct_diff": 5}, 0, (101, 102, 103)),  # 5 ticks of the host's 50 MHz
        ({}, -10, (-9, -8, -7)),
        ({"mhz": "100"}, 10**16, (10**17 + 10, 10**17 + 20, 10**17 + 30)),
    ],
)
def test_ticks_become_exact_times(tmp_path, clock, first, times):
    assert lives(raw_folder(tmp_path, tagged("RSE", first), **clock)) == [times]


def test_without_a_start_log_ticks_count_from_zero(tmp_path):
    raw_folder(tmp_path, tagged("RSE"))
    (tmp_path / "device_0/dev_start.log.0").unlink()
    assert lives(tmp_path) == [(FIRST_TICK + 1, FIRST_TICK + 2, FIRST_TICK + 3)]


@pytest.mark.parametrize("mhz", [None, "", "0", "-100", "fast"])
def test_a_missing_frequency_is_an_error(tmp_path, mhz):
    error = run("copies", raw_folder(tmp_path, tagged("RSE"), mhz=mhz), status=1).stderr
    assert "info.json" in error and "hwts_frequency" in error


def test_a_missing_info_file_is_an_error(tmp_path):
    raw_folder(tmp_path, tagged("RSE"))
    (tmp_path / "device_0/info.json.0").unlink()
    assert "info.json" in run("copies", tmp_path, status=1).stderr
