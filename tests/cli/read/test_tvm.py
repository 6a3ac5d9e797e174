"""TVM's profiling reports, read and written."""

import gzip
import json

import pytest

from support.cli import anomalies, answer, rows, run, select
from support.scenarios import calls, recording

SMALL, LARGE = "float32[1, 8], float32[]", "float32[4, 8], float32[]"
MERGED = "name shapes device hash calls duration_ns"


def call(name, microseconds, shapes=SMALL, device="cpu0", **more):
    return {
        "Name": {"string": name},
        "Duration (us)": {"microseconds": microseconds},
        "Percent": {"percent": microseconds / 2},
        "Count": {"count": 1},
        "Device": {"string": device},
        "Argument Shapes": {"string": shapes},
        **{key: {"string" if isinstance(value, str) else "count": value} for key, value in more.items()},
    }


def total(device, microseconds):
    return {
        "Name": {"string": "Total"},
        "Duration (us)": {"microseconds": microseconds},
        "Count": {"count": 1},
        "Device": {"string": device},
    }


def write_report(folder, entries, **totals):
    document = {
        "calls": entries,
        "device_metrics": {device: total(device, time) for device, time in (totals or {"cpu0": 200}).items()},
        "configuration": {"Executor": {"string": "VM"}, "Number of threads": {"count": 6}},
    }
    (folder / "report.json").write_text(json.dumps(document))
    return folder / "report.json"


@pytest.fixture
def report(tmp_path):
    entries = [
        call("dense", 10.5, Hash="d1", data_layout="NC", misses=3),
        call("dense", 20.25, Hash="d1", data_layout="NC", misses=4),
        call("dense", 40, LARGE, Hash="d2", misses=10),
        call("softmax", 1.001),
        call("softmax", 50, device="cuda0"),
    ]
    return write_report(tmp_path, entries, cpu0=200, cuda0=62.5)


def test_calls_become_ops(report):
    assert select("op calls host_ns misses", "ops", report) == [("dense", 3, 70_750, 17), ("softmax", 2, 51_001, None)]


def test_summary_has_the_stated_totals_and_no_timeline(report):
    assert sorted(select("device_name span_ns compute_ns idle_ns", "summary", report)) == [
        ("cpu0", 200_000, None, None),
        ("cuda0", 62_500, None, None),
    ]
    assert "dense" in run(report).stdout


@pytest.mark.parametrize("command", ["steps", "idle", "kernels", "copies", "metrics"])
def test_commands_that_need_a_timeline_say_so(report, command):
    done = run(command, report, status=1)
    assert "time" in done.stderr and not done.stdout


def test_calls_merge_by_name_or_hash_shapes_and_device(report):
    assert select("name shapes device calls duration_ns device_total_ns", "calls", report) == [
        ("softmax", SMALL, "cuda0", 1, 50_000, 62_500),
        ("dense", LARGE, "cpu0", 1, 40_000, 200_000),
        ("dense", SMALL, "cpu0", 2, 30_750, 200_000),
        ("softmax", SMALL, "cpu0", 1, 1_001, 200_000),
    ]
    document = answer("calls", report)
    assert "NC" in document["rows"][2]["attributes"]
    assert any("Executor" in note and "VM" in note for note in document["notes"])
    assert any("Number of threads" in note and "6" in note for note in document["notes"])


def test_calls_with_one_hash_merge_whatever_their_names(tmp_path):
    path = write_report(tmp_path, [call("add_1", 1, Hash="h"), call("add_2", 2, Hash="h")])
    assert select("hash calls duration_ns", "calls", path) == [("h", 2, 3000)]


def test_keys_may_come_in_any_order_and_doubles_have_17_decimals(tmp_path):
    path = tmp_path / "report"
    path.write_text(
        '{"calls":[{"Count":{"count":1},"Duration (us)":{"microseconds":12.34500000000000064},'
        '"Scale":{"ratio":0.50000000000000000},"Device":{"string":"cpu0"},"Name":{"string":"VM::AllocStorage"},'
        '"VM::Argument Shapes":{"string":"uint8[64]"}}],"device_metrics":{}}'
    )
    assert select("op host_ns", "ops", path) == [("VM::AllocStorage", 12_345)]


def test_a_compressed_report_is_recognised(report):
    packed = report.with_name("packed")
    packed.write_bytes(gzip.compress(report.read_bytes()))
    assert rows("ops", packed) == rows("ops", report)


def test_csv_has_quoted_commas_exponents_and_gaps(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text(
        "Argument Shapes,Count,Device,Duration (us),Hash,Name,Percent,perf::CYCLES\n"
        f'"{SMALL}",1,"cpu0",1.23457e+06,"d1","dense",99.9,700\n'
        f'"{SMALL}",1,"cpu0",10.5,"d1","dense",0.00085,20\n'
        ',1,"cpu0",0.25,,"VM::LoadConst",2e-05,\n'
    )
    assert select("op calls host_ns perf::CYCLES", "ops", path) == [
        ("dense", 2, 1_234_580_500, 720),
        ("VM::LoadConst", 1, 250, None),
    ]
    assert select("shapes hash", "calls", path)[0] == (SMALL, "d1")
    assert rows("summary", path)


def test_a_report_that_is_cut_off_is_not_taken_for_whole(report):
    report.write_bytes(report.read_bytes()[:700])
    assert (calls(report), anomalies(report)) == ({"dense": 2}, {"cut_off": 1})


def export(path):
    exported = path.with_name("exported.json")
    run("export", "--to", "tvm", "-o", exported, path)
    return exported


def test_a_report_survives_export(report):
    exported = export(report)
    for command in ("calls", "ops", "summary"):
        assert rows(command, exported) == rows(command, report), command


def test_a_recording_is_exported_in_tvms_form(tmp_path):
    path = recording("details", tmp_path)
    exported = export(path)
    document = json.loads(exported.read_text())
    assert set(document) == {"calls", "device_metrics", "configuration"}
    assert document["configuration"]["Executor"] == {"string": "toy"}
    kinds = {"Name": "string", "Duration (us)": "microseconds", "Percent": "percent", "Count": "count"}
    kinds |= {"Device": "string", "Argument Shapes": "string", "Hash": "string", "flops": "count"}
    for entry in document["calls"]:
        assert {key: list(entry[key]) for key in kinds} == {key: [kind] for key, kind in kinds.items()}
    assert {entry["Name"]["string"] for entry in document["device_metrics"].values()} == {"Total"}
    assert select(f"{MERGED} flops", "calls", exported) == select(f"{MERGED} flops", "calls", path)


def test_exported_names_are_escaped(tmp_path):
    path = recording("texts", tmp_path)
    exported = export(path)
    assert {entry["Name"]["string"] for entry in json.loads(exported.read_text())["calls"]} == set(calls(path))
    assert calls(exported) == calls(path)


def test_a_count_past_the_limit_is_skipped_and_told(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text("Count,Device,Duration (us),Name,Percent\n1e12,cpu0,5,endless,50\n3,cpu0,6,dense,50\n")
    assert select("op calls host_ns", "ops", path) == [("dense", 3, 6000)]
    assert anomalies(path) == {"skipped_event": 1}


def csv_report(folder, *lines):
    (folder / "report.csv").write_text("\n".join(lines) + "\n")
    return folder / "report.csv"


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_csv_headings_may_be_in_any_case(tmp_path, case):
    path = csv_report(tmp_path, case("Name,Duration (us),Count,Device,Percent,Hash"), "dense,10.5,2,cpu0,50,d1")
    assert select("name duration_ns calls device hash", "calls", path) == [("dense", 10_500, 2, "cpu0", "d1")]
    assert "percent" not in map(str.lower, rows("ops", path)[0])


@pytest.mark.parametrize(
    ("last_lines", "total_ns"),
    [
        (["----------,,,", "Sum,30.5,2,", "Total,40,1,cpu0"], 40_000),
        (["TOTAL,30.5,2,"], 30_500),
        ([",30.5,2,"], None),
    ],
    ids=["as in TVM's table", "labelled", "unlabelled"],
)
def test_rows_of_totals_are_no_calls(tmp_path, last_lines, total_ns):
    path = csv_report(tmp_path, "Name,Duration (us),Count,Device", "dense,20,1,cpu0", "sum,10.5,1,cpu0", *last_lines)
    assert select("op host_ns", "ops", path) == [("dense", 20_000), ("sum", 10_500)]
    assert (select("span_ns", "summary", path), anomalies(path)) == ([total_ns], {})


def test_a_total_may_be_labelled_in_the_first_column(tmp_path):
    path = csv_report(tmp_path, "Argument Shapes,Duration (us),Name", "float32[],20,dense", ",5,Sum", "Total,25,")
    assert select("op host_ns", "ops", path) == [("dense", 20_000), ("Sum", 5000)]
