"""What `opledger record` makes of CUPTI's records. A stand-in for libcupti plays made-up tapes into the real module."""

import random
from collections import Counter

import pytest

from support.cli import anomalies, answer, layers, rows, run, select, totals
from support.cupti import US, Tape, two_streams

STEPS = "--step-range", "step"
VERSIONS = {"12.4": 22, "12.6": 24, "12.9": 28, "13.0": 130001, "13.5": 130501}


@pytest.fixture(scope="module", params=VERSIONS.values(), ids=VERSIONS)
def streams(request, tmp_path_factory):
    return two_streams(request.param).play(tmp_path_factory.mktemp("streams"))[0]


def labels(path, *args):
    return Counter(select("name module op evidence", "kernels", "--raw", *args, path))


def test_work_has_its_ranges_and_a_replay_those_of_its_capture(streams):
    assert labels(streams, *STEPS) == {
        ("Memcpy HtoD", "load", "(no op)", "correlation"): 3,
        ("encode", "encoder", "(no op)", "correlation"): 3,
        ("decoy", "decoy", "(no op)", "correlation"): 3,
        ("gemm", "decoder/attention", "aten::mm", "capture"): 3,
        ("Memset", "decoder/mlp", "(graph replay)", "capture"): 3,
        ("void spin<200>()", "decoder/mlp", "(graph replay)", "capture"): 3,
    }
    assert select("step events", "steps", *STEPS, streams)[:3] == [(0, 6), (1, 6), (2, 6)]
    assert anomalies(streams) == {}


def test_a_stream_waits_for_the_event_that_it_names(streams):
    path = answer("path", *STEPS, streams)
    on_path = totals(path["rows"], "module", "critical_ns")
    assert on_path["encoder"] >= 1000 * US and "decoy" not in on_path and not path["notes"]
    (faster,) = rows("whatif", "--speedup", "module:encoder=2", *STEPS, streams)
    assert faster["saving_ns"] == pytest.approx(500 * US, rel=0.02)


def test_the_device_its_kernels_shapes_and_copies(streams):
    assert select("device device_name", "summary", streams) == [(0, "NVIDIA H200")]
    kernel = next(row for row in rows("kernels", "--raw", streams) if row["name"] == "encode")
    shape = [kernel[column] for column in ("stream", "grid", "block", "registers", "shared_bytes", "small_grid")]
    assert shape == [14, "70000, 2, 3", "128, 2, 1", 32, 1072, False]
    assert ("h2d", "pinned", 24 << 20) in select("direction memory bytes", "copies", "--by", "memory", streams)


def test_each_replay_does_the_work_of_the_captured_op(streams):
    (product,) = [row for row in rows("ops", streams) if row["op"] == "aten::mm"]
    assert (product["events"], product["flops"]) == (3, 3 * 2 * 64 * 128 * 256)
    (gone,) = rows("whatif", "--speedup", "op:aten::mm=3", *STEPS, streams)
    assert gone["saving_ns"] == pytest.approx(200 * US, rel=0.02)


def test_labels_survive_a_digest_and_an_export_and_are_not_guessed_over(tmp_path):
    path, _ = two_streams().play(tmp_path)
    run("digest", *STEPS, "-o", tmp_path / "run.opld", path)
    run("export", "--to", "chrome", *STEPS, "-o", tmp_path / "run.json", path)
    expected = layers("device_ns", *STEPS, path)
    assert layers("device_ns", tmp_path / "run.opld") == layers("device_ns", tmp_path / "run.json") == expected
    assert labels(path, "--infer") == labels(path) and anomalies("--infer", path) == {}
    assert "--infer" not in run("summary", *STEPS, path).stdout


def test_a_wait_means_the_recording_before_it_and_not_a_later_one(tmp_path):
    for version in (24, 130001):
        tape = Tape(version).start()
        for _ in range(3):
            with tape.range("step"):
                for name, duration in (("awaited", 900 * US), ("later", 100 * US)):
                    with tape.range(name):
                        tape.launch(name, duration, stream=14)
                        tape.record_event(1, stream=14)
                    if name == "awaited":
                        tape.stream_waits(13, event=1)
                with tape.range("last"):
                    tape.launch("last", 500 * US, stream=13)
                    tape.record_event(2, stream=13)
                tape.wait_for_event(2)
        path = answer("path", *STEPS, tape.play(tmp_path)[0])
        on_path = totals([row for row in path["rows"] if row["resource"] == "compute"], "module", "critical_ns")
        assert set(on_path) == {"awaited", "last"} and not path["notes"]


def test_two_devices_with_a_copy_and_a_wait_between_them(tmp_path):
    tape = Tape().device("first", 0).device("second", 1).device("hidden", 1, is_visible=False).start()
    for _ in range(3):
        with tape.range("step"):
            with tape.range("stage0"):
                tape.launch("early", 800 * US, stream=17, device=1)
                tape.launch("peer", 50 * US, stream=17, device=1, size=4096)
                tape.record_event(1, stream=17)
            tape.stream_waits(7, event=1)
            with tape.range("stage1"):
                tape.launch("late", 300 * US)
            tape.wait_for_device()
    path, _ = tape.play(tmp_path)
    assert select("device device_name events", "summary", path) == [(0, "first", 3), (1, "second", 6)]
    assert select("direction bytes", "copies", path) == [("peer", 3 * 4096)]
    found = answer("path", *STEPS, path)
    assert totals(found["rows"], "module", "critical_ns")["stage0"] >= 850 * US and not found["notes"]


def test_copies_of_copies_and_graphs_without_ranges(tmp_path):
    tape = Tape().start()
    with tape.capture() as inner, tape.range("inner"):
        tape.launch("nested", US)
    with tape.capture() as bare:
        tape.launch("bare", US)
    with tape.range("building"):
        graph = tape.copy_graph(tape.copy_graph(inner) + bare + [(999, "older", US)])
    with tape.range("replay"):
        tape.replay(graph)
    path, _ = tape.play(tmp_path)
    assert set(labels(path)) == {
        ("nested", "inner", "(graph replay)", "capture"),
        ("bare", "replay", "(graph replay)", "correlation"),
        ("older", "replay", "(graph replay)", "correlation"),
    }
    assert anomalies(path) == {"captured_earlier": 1}


def test_a_recording_with_the_capture_lends_its_labels_to_one_without(tmp_path):
    (tmp_path / "late").mkdir()
    late = two_streams()
    late.lines = [line for line in late.lines if " node " not in line]
    found = labels(late.play(tmp_path / "late")[0], "--labels-from", two_streams().play(tmp_path)[0])
    assert found["gemm", "decoder/attention", "aten::mm", "inferred"] == 3


def test_a_captured_backward_pass_has_its_forward_module(tmp_path):
    tape = Tape().start()
    with tape.capture() as graph:
        with tape.range("module:net.fc"), tape.range("aten::addmm, seq = 5"):
            tape.launch("forward", 10 * US)
        tape.thread = 1
        with tape.range("AddmmBackward0, seq = 5"), tape.range("aten::mm"):
            tape.launch("backward", 20 * US)
        tape.thread = 0
    tape.replay(tape.copy_graph(graph))
    found = select("module phase op forward_op", "kernels", "--raw", tape.play(tmp_path)[0])
    assert found == [("net.fc", "forward", "aten::addmm", None), ("net.fc", "backward", "aten::mm", "aten::addmm")]


def test_a_thread_that_captures_without_ranges_borrows_them(tmp_path):
    tape = Tape().start()
    with tape.capture() as graph, tape.range("backward"):
        tape.thread = 1
        tape.launch("gradient", 20 * US)
        tape.thread = 0
    tape.replay(tape.copy_graph(graph))
    assert layers("events", tape.play(tmp_path)[0]) == {("backward", "backward"): 1}


def test_what_is_lost_is_counted_and_work_without_a_launch_is_kept(tmp_path):
    tape = Tape().start()
    tape.launch("whole", US)
    tape.correlation += 1
    tape.run("orphan", US, 7)
    tape.add("drop", 41)
    tape.launch("unfinished", US, is_timed=False)
    path, _ = tape.play(tmp_path)
    assert set(select("name op", "kernels", "--raw", path)) == {("whole", "(no op)"), ("orphan", "(no launch)")}
    assert anomalies(path) == {"dropped_records": 41, "lost_device_work": 1, "no_launch": 1}


def test_a_launch_that_lost_its_kernel_is_not_taken_for_a_captured_one(tmp_path):
    tape = Tape().start()
    tape.call("cudaLaunchKernel_v7000")
    with tape.capture() as graph:
        tape.launch("captured", US, call="__cudaLaunchKernel_v13000")
    tape.replay(tape.copy_graph(graph))
    tape.wait_for_device()
    assert anomalies(tape.play(tmp_path)[0]) == {"lost_kernels": 1}


@pytest.mark.parametrize("seed", range(3))
def test_records_may_come_in_any_order(tmp_path, seed):
    """There are more than one batch and one buffer hold."""
    chance, tape, expected = random.Random(seed), Tape().start(), Counter()
    for _ in range(4500):
        tape.thread, layer, duration = chance.randrange(2), f"layer{chance.randrange(9)}", chance.randrange(1, 9000)
        with tape.range(layer):
            tape.launch(chance.choice(["copy", "fill", *"abcdefgh"]), duration, stream=7 + tape.thread)
        expected[layer, "forward"] += duration
    records = [line for line in tape.lines if " record " in line]
    chance.shuffle(records)
    tape.lines = [line for line in tape.lines if " record " not in line] + ["0" + line[1:] for line in records]
    assert layers("device_ns", tape.play(tmp_path)[0]) == expected


def test_ranges_without_ops_have_their_own_host_time(tmp_path):
    tape = Tape()
    with tape.range("outer"):
        tape.now += 100 * US
        with tape.range("inner"):
            tape.now += 30 * US
    path, _ = tape.play(tmp_path)
    assert layers("host_ns", path) == {("outer", "forward"): 102 * US, ("outer/inner", "forward"): 31 * US}
    assert select("op calls", "ops", path) == [("(no op)", 0)]
