"""What a program records is what the commands show."""

import csv
import io

import pytest

from support.cli import COMMANDS, ROOT, anomalies, answer, layers, rows, run, select
from support.scenarios import calls, play, recording

SAMPLE = ROOT / "tests" / "samples" / "recording-v1.opl"
ONE, TWO = "float32[1, 64, 56, 56], int8[]", "float32[2, 64, 56, 56], int8[]"


def requests(path):
    return sorted(select("name cut", "requests", path))


# A request is absent, whole, or cut: kept, with only what it did before the stop.
ABSENT = ([], {})
WHOLE = ([("request", False)], {"head": 1, "tail": 1})
CUT = ([("request", True)], {"head": 1})


@pytest.mark.parametrize(
    ("scenario", "inner", "outer"),
    [
        ("before_outer", ABSENT, ABSENT),
        ("only_in_outer", ABSENT, WHOLE),
        ("into_inner", ABSENT, WHOLE),
        ("in_inner", WHOLE, WHOLE),
        ("past_inner", CUT, WHOLE),
        ("past_outer", ABSENT, CUT),
    ],
)
def test_a_request_belongs_to_the_captures_open_when_it_began(tmp_path, scenario, inner, outer):
    play(scenario, tmp_path)
    for name, expected in (("inner.opl", inner), ("outer.opl", outer)):
        assert (requests(tmp_path / name), calls(tmp_path / name)) == expected, name


@pytest.mark.parametrize(
    ("scenario", "capture", "code"),
    [
        ("before_outer", "outer", "earlier_request"),
        ("into_inner", "inner", "earlier_request"),
        ("past_inner", "inner", "cut_request"),
        ("past_outer", "outer", "cut_request"),
    ],
)
def test_requests_across_an_edge_are_counted(tmp_path, scenario, capture, code):
    play(scenario, tmp_path)
    assert anomalies(tmp_path / f"{capture}.opl")[code] == 1


def test_work_on_a_thread_that_a_handler_spawns_is_recorded(tmp_path):
    play("spawned_thread", tmp_path)
    assert calls(tmp_path / "inner.opl") == calls(tmp_path / "outer.opl") == {"head": 1, "helper": 1, "tail": 1}
    assert select("threads", "requests", tmp_path / "inner.opl") == [1]


def test_stopping_in_the_order_of_starting_does_not_swap_results(tmp_path):
    play("swapped_stops", tmp_path)
    assert requests(tmp_path / "a.opl") == [("both", False), ("only_a", False)]
    assert requests(tmp_path / "b.opl") == [("both", False), ("only_b", False)]


def test_stopping_waits_for_a_request_in_flight_and_takes_no_new_one(tmp_path):
    play("stop_waits", tmp_path)
    assert requests(tmp_path / "inner.opl") == [("awaited", False)]
    assert [calls(tmp_path / "inner.opl")[op] for op in ("head", "tail")] == [1, 1]
    assert requests(tmp_path / "outer.opl") == [("awaited", False), ("late", False)]


def test_requests_can_start_and_stop_a_capture(tmp_path):
    play("stop_inside_request", tmp_path)
    assert requests(tmp_path / "inner.opl") == [("stops", True), ("work", False)]
    assert requests(tmp_path / "outer.opl") == [("starts", False), ("stops", False), ("work", False)]


def test_a_request_that_is_handed_on_keeps_its_captures(tmp_path):
    path = recording("hand_off", tmp_path)
    (request,) = rows("requests", path)
    assert (request["name"], request["threads"], request["cut"]) == ("request", 2, False)
    own_ns = sum(host_ns for op, host_ns in select("op host_ns", "ops", path) if op != "unrelated")
    assert 0 < request["op_ns"] == own_ns <= request["duration_ns"]
    assert calls(path) == {"head": 1, "tail": 1, "helper": 2, "unrelated": 1}
    assert (requests(tmp_path / "b.opl"), calls(tmp_path / "b.opl")) == ([], {"unrelated": 1})


def test_a_request_still_waiting_for_its_next_thread_is_cut(tmp_path):
    assert requests(recording("cut_in_hand_off", tmp_path)) == [("request", True)]


def test_a_busy_server_loses_no_request(tmp_path):
    play("busy_server", tmp_path)
    assert len(requests(tmp_path / "whole.opl")) == 2000
    for path in tmp_path.glob("*.opl"):
        found = requests(path)
        assert set(found) <= {("request", False)}
        assert calls(path) == ({"head": len(found), "tail": len(found)} if found else {})


def test_captures_stop_in_any_order_and_on_any_thread(tmp_path):
    play("any_order", tmp_path)
    for name in "abc":
        assert calls(tmp_path / f"{name}.opl") == {op: 1 for op in ("a", "ab", "abc", "bc", "b") if name in op}


def test_a_span_gathers_what_any_capture_asks_for(tmp_path):
    play("own_options", tmp_path)
    shapes = dict(select("op shapes", "ops", "--by", "shapes", tmp_path / "plain.opl"))
    assert {op: text or None for op, text in shapes.items()} == {"before": None, "during": "float32[3]", "after": None}
    assert select("op shapes", "ops", "--by", "shapes", tmp_path / "full.opl") == [("during", "float32[3]")]


def test_options_from_an_older_header_are_not_read_past_their_end(tmp_path):
    assert calls(recording("short_options", tmp_path)) == {"add": 1}


def test_spans_begun_before_a_capture_stay_out_of_it(tmp_path):
    play("begun_before", tmp_path)
    assert calls(tmp_path / "a.opl") == {"inside_early": 1, "in_a": 1, "in_both": 1, "last": 1}
    assert calls(tmp_path / "b.opl") == {"in_both": 1, "last": 1}
    assert anomalies(tmp_path / "a.opl") == anomalies(tmp_path / "b.opl") == {}


def test_a_span_open_at_the_stop_is_kept_and_its_end_harms_no_later_capture(tmp_path):
    path = recording("open_at_stop", tmp_path)
    assert (calls(path), anomalies(path)) == ({"long": 1, "short": 1}, {"open_range": 1})
    assert (calls(tmp_path / "b.opl"), anomalies(tmp_path / "b.opl")) == ({"after": 1}, {})


def test_modules_make_paths_and_steps_are_numbered(tmp_path):
    path = recording("modules", tmp_path)
    assert set(select("op module calls", "ops", "--by", "module", path)) == {
        ("embed", "net", 2),
        ("linear", "net/in\\/out", 2),
        ("matmul", "net/in\\/out", 2),
        ("save", "(no module)", 1),
    }
    assert [step for step in select("step", "steps", path) if step is not None] == [0, 1]
    assert calls("--steps", "1", path) == {"embed": 1, "linear": 1, "matmul": 1}
    ops = {row["op"]: row for row in rows("ops", path)}
    assert ops["linear"]["host_self_ns"] == ops["linear"]["host_ns"] - ops["matmul"]["host_ns"]


def test_spans_nest_deeply(tmp_path):
    assert calls(recording("deep", tmp_path)) == {"deep": 5000}


@pytest.mark.parametrize("scenario", ["empty", "modules", "host_clock"])
def test_every_command_reads_a_recording(tmp_path, scenario):
    path = recording(scenario, tmp_path)
    for command in (*COMMANDS, "requests", "calls"):
        assert answer(command, path)["command"] == command
        run(command, path)


def test_ranges_with_pytorch_nvtx_labels_are_ops(tmp_path):
    found = select("op flops", "ops", recording("nvtx_labels", tmp_path))
    assert dict(found) == {"aten::mm": 2 * 2 * 3 * 4, "aten::fill_": None}


def test_ops_split_by_shapes_device_and_hash(tmp_path):
    path = recording("details", tmp_path)
    assert sorted(select("shapes device hash calls flops", "ops", "--by", "shapes,device,hash", path)) == [
        (ONE, "cpu0", "aa", 2, 200),
        (TWO, "cpu0", "bb", 1, 200),
        (TWO, "npu0", "bb", 1, 200),
    ]
    assert select("op calls flops", "ops", path) == [("conv", 4, 600)]


def test_the_per_call_report_merges_like_calls(tmp_path):
    path = recording("details", tmp_path)
    report = answer("calls", path)
    assert sorted(select("name shapes device hash calls flops", "calls", path)) == [
        ("conv", ONE, "cpu0", "aa", 2, 200),
        ("conv", TWO, "cpu0", "bb", 1, 200),
        ("conv", TWO, "npu0", "bb", 1, 200),
    ]
    for row in report["rows"]:
        assert "NCHW" in row["attributes"] and row["mean_ns"] == row["duration_ns"] // row["calls"]
    assert [sum(row["duration_ns"] for row in report["rows"])] == select("host_ns", "ops", path)
    assert any("Executor" in note and "toy" in note for note in report["notes"])
    table = csv.DictReader(io.StringIO(run("calls", "--format", "csv", path).stdout))
    assert [row["shapes"] for row in table] == [row["shapes"] for row in report["rows"]]


def test_a_runtime_records_its_own_work(tmp_path):
    found = select("op calls bytes", "ops", recording("runtime_ops", tmp_path))
    assert {op: (count, size or 0) for op, count, size in found} == {
        "runtime::allocate": (2, 128),
        "runtime::load_constant": (1, 64),
        "runtime::reshape": (1, 0),
        "runtime::device_copy": (1, 5_000_000_000),
    }


def test_a_linked_op_is_the_backward_phase_of_its_forward_module(tmp_path):
    assert set(select("op module phase", "ops", "--by", "module,phase", recording("links", tmp_path))) == {
        (op, module, phase)
        for module in ("first", "second")
        for op, phase in (("dense", "forward"), ("dense_grad", "backward"), (f"inner_{module}", "backward"))
    }


def test_changing_names_are_copied_and_a_range_can_end_on_another_thread(tmp_path):
    least_ns, most_ns = play("texts", tmp_path)
    path = tmp_path / "a.opl"
    assert calls(path) == {"op 0": 1, "op 1": 1, "op 2": 1, "y" * 4096: 1, '"café"\n': 1}
    (host_ns,) = [ns for step, ns in select("step host_ns", "steps", "--step-range", "queued", path) if step == 0]
    assert least_ns <= host_ns <= most_ns


def test_profile_warms_up_and_records_each_run_as_a_step(tmp_path):
    assert play("profile", tmp_path) == [3 + 10, 1 + 4, 4]
    for name, runs in (("usual", 10), ("chosen", 4), ("cold", 4)):
        assert select("step", "steps", tmp_path / f"{name}.opl") == list(range(runs))
        assert calls(tmp_path / f"{name}.opl") == {"add": runs}


def test_work_on_a_device_without_a_timer_is_timed_by_the_host(tmp_path):
    path = recording("host_clock", tmp_path)
    assert layers("events", path) == {("net", "forward"): 3}
    assert ("gemm", "compute") in select("name kind", "kernels", path)
    assert sorted(select("direction bytes", "copies", path)) == [("d2h", 16), ("h2d", 4096)]
    (dense,) = rows("ops", path)
    assert 0 < dense["device_ns"] <= dense["host_ns"]
    assert rows("kernels", tmp_path / "plain.opl") == []


@pytest.mark.parametrize("scenario", ["timer_on_host_clock", "timer_on_own_clock"])
def test_a_timer_is_asked_until_it_knows(tmp_path, scenario):
    path = recording(scenario, tmp_path)
    assert select("name device_ns", "kernels", path) == [("slow", 5_000_000), ("quick", 3_000_000)]
    assert select("op device_ns", "ops", path) == [("second", 5_000_000), ("first", 3_000_000)]
    assert select("span_ns idle_ns unlinked_ns", "summary", path) == [(10_000_000, 2_000_000, 0)]
    assert anomalies(path) == {}


def test_work_that_is_never_timed_is_counted_and_its_token_released(tmp_path):
    path = recording("untimed_work", tmp_path)
    assert (rows("kernels", path), anomalies(path)["lost_device_work"]) == ([], 2)


def test_a_stored_file_of_version_1_still_reads_the_same():
    assert select("module phase op calls host_ns device_ns flops", "ops", "--by", "module,phase", SAMPLE) == [
        ("net", "forward", "dense", 1, 7885, 6623, 256),
        ("net", "backward", "dense_grad", 1, 2170, 0, None),
    ]
    assert select("shapes hash attributes", "calls", SAMPLE)[0] == ("float32[2, 8]", "d1", "layout=NC")
    assert "configuration: Executor: toy" in answer("calls", SAMPLE)["notes"]
    assert select("device device_name device_ns", "summary", SAMPLE) == [(0, "npu0", 3000), (1, "cpu0", 3623)]
    assert select("name kind", "kernels", SAMPLE) == [("Memcpy HtoD", "copy"), ("gemm", "compute")]
    assert select("direction bytes device_ns", "copies", SAMPLE) == [("h2d", 64, 3623)]
    assert select("name threads duration_ns op_ns cut", "requests", SAMPLE) == [("GET /1", 1, 12735, 10055, False)]
    assert select("step host_ns", "steps", SAMPLE) == [(0, 19506)]
    assert select("host_ns", "steps", "--step-range", "whole", SAMPLE) == [323866]
    assert anomalies(SAMPLE) == {"recorder_note": 1}
