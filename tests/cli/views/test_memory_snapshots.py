"""`memory`, `findings` and `diff` on the allocator's snapshots."""

import gzip
import pickle
import random

import pytest

from support.cli import EXAMPLE, answer, rows, run, select, shared, totals
from support.snapshot import CALL, MB, Allocator, Training, dump, snapshot

GB = 1024 * MB


@pytest.fixture
def file(tmp_path):
    return tmp_path / "snapshot.pickle"


def categories(path, *args):
    return totals(rows("memory", "--by", "category", path, *args), "category", "bytes")


def findings(path):
    return {row["finding"]: row for row in rows("findings", path)}


def leaking(size=MB, steps=4, every=1, **options):
    training = Training(**options)
    memory = training.memory
    for step in range(steps):
        training.step(lambda step=step: step % every or memory.alloc(size, memory.user("log.py", 7, "keep")))
    return memory


def test_the_peak_is_split_by_line_stack_and_category(file):
    memory = Training().run()
    dump(file, memory)
    found = rows("memory", file)
    assert list(found[0])[:9] == [
        "rank",
        "device",
        "peak_bytes",
        "peak_ns",
        "step",
        "module",
        "phase",
        "bytes",
        "allocations",
    ]
    assert {(row["peak_bytes"], row["step"]) for row in found} == {(memory.peak, 1)}
    assert totals(found, "source phase", "bytes")["/job/model.py(12): forward", "forward"] == 20 * MB
    stack = "/job/train.py(90): <module> > /job/train.py(20): step > /job/model.py(30): forward"
    assert (
        totals(rows("memory", "--by", "stack", file), "stack", "bytes")[f"{stack} > /job/model.py(12): forward"]
        == 20 * MB
    )
    assert categories(file) == {
        "parameters": 12 * MB,
        "optimizer state": 24 * MB,
        "activations": 20 * MB + 1024,
        "gradients": 6 * MB,
        "temporaries": MB + 4,
    }
    assert all(row["is_inferred"] for row in found)
    # Autograd's thread has no frames, and works for the line that called backward().
    assert {row["source"] for row in found if row["phase"] == "backward"} == {"/job/train.py(22): step"}
    assert select("step", "memory", "--steps", "3", "--by", "phase", file)[0] == 3


def test_a_late_history_tells_older_blocks_by_the_sizes_of_the_gradients(file):
    training = Training()
    memory = training.run(1)
    skip, memory.marks = len(memory.entries), []
    for block in memory.blocks.values():
        block["frames"] = []
    dump(file, training.run(2), skip=skip)
    assert totals(rows("memory", file), "module", "bytes")["(before the capture)"] == 36 * MB
    assert (categories(file)["parameters"], categories(file)["optimizer state"]) == (12 * MB, 24 * MB)


@pytest.mark.parametrize("seed", range(12))
def test_any_history_adds_up_and_matches_the_allocator(file, seed):
    chance, memory = random.Random(seed), Allocator(segment=4 * MB)
    for _ in range(120):
        if memory.blocks and chance.random() < 0.45:
            memory.free(chance.choice(list(memory.blocks)))
        elif chance.random() < 0.05:
            memory.empty_cache()
        else:
            memory.alloc(chance.randint(1, 5 * MB), *chance.choice([[], [CALL], [memory.user("a.py", seed, "f")]]))
    dump(file, memory, protocol=2 + seed % 4)
    whole = answer("memory", file)
    cache = {row["moment"]: {name: row[name] for name in memory.at_peak} for row in whole["details"]["cache"]}
    assert cache == {"peak": memory.at_peak, "dump": memory.cache()}
    assert sum(row["bytes"] for row in whole["rows"]) == memory.peak

    skip = chance.randrange(len(memory.entries))
    live = [0]
    for entry in memory.entries:
        live.append(live[-1] + entry["size"] * {"alloc": 1, "free_requested": -1}.get(entry["action"], 0))
    found = rows("memory", "--by", chance.choice(["stack", "source", "category"]), dump(file, memory, skip=skip))
    assert sum(row["bytes"] for row in found) == found[0]["peak_bytes"] == max(live[skip:])


def test_expandable_segments_merge_and_waiting_blocks_are_apart(file):
    def entry(action, address, size):
        return {"action": action, "addr": address * MB, "size": size * MB, "frames": []}

    blocks = [
        {"size": 2 * MB, "requested_size": 2 * MB, "state": state}
        for state in ("active_allocated", "active_pending_free", "inactive", "inactive")
    ]
    history = [entry("segment_map", 0, 6), entry("alloc", 0, 2), entry("alloc", 2, 2), entry("free_requested", 2, 2)]
    segment = {"address": 0, "total_size": 8 * MB, "is_expandable": True, "blocks": blocks}
    history += [entry("snapshot", 0, 0), entry("segment_map", 6, 2)]
    file.write_bytes(pickle.dumps({"device_traces": [history], "segments": [segment]}))
    columns = ["reserved", "allocated", "waiting", "cached", "fragmented", "largest_free"]
    found = [[row[f"{name}_bytes"] // MB for name in columns] for row in answer("memory", file)["details"]["cache"]]
    assert found == [[6, 4, 0, 2, 0, 2], [8, 2, 2, 4, 0, 4]]


def failure(file, memory, **more):
    whole = answer("memory", dump(file, memory, **more))
    return whole["details"]["failures"][0]


def test_a_failure_in_the_first_forward_pass_blames_its_activations(file):
    training = Training(layers=8)
    saved = training.forward()
    training.memory.fail(GB, 10 * MB, training.memory.user("loss.py", 3, "loss"))
    training.memory.free(*saved)
    found = failure(file, training.memory)
    assert (found["requested_bytes"], found["source"]) == (GB, "/job/loss.py(3): loss")
    assert (found["cause"], found["is_limited"]) == ("live tensors", False)
    assert categories(file)["activations"] >= 40 * MB
    assert list(findings(file)) == ["out_of_memory", "checkpointing"]
    assert run(file).stdout.startswith("Out of memory: a request for 1.07 GB failed because of live tensors")


def test_fragmentation_is_blamed_when_the_pieces_would_have_sufficed(file):
    memory = Allocator(segment=100 * MB)
    memory.free(*[memory.alloc(10 * MB) for _ in range(20)][::2])
    memory.fail(50 * MB, MB)
    assert failure(file, memory)["cause"] == "fragmentation"
    found = findings(file)["fragmentation"]
    assert found["saving_bytes"] == 100 * MB and "expandable_segments" in found["remedy"]


def test_memory_outside_is_blamed_only_with_evidence(file):
    memory = Allocator()
    memory.alloc(GB)
    memory.fail(GB, MB)
    assert failure(file, memory)["cause"] == "live tensors"
    assert "the rest was held outside PyTorch" in findings(file)["out_of_memory"]["evidence"]
    found = failure(file, memory, opledger={"device_bytes": [16 * GB]})
    assert (found["cause"], found["outside_bytes"]) == ("memory outside PyTorch", 15 * GB - MB)

    shrunk = Allocator()
    shrunk.alloc(GB)
    shrunk.free(shrunk.alloc(4 * GB))
    shrunk.fail(5 * GB // 2, MB)
    assert failure(file, shrunk)["cause"] == "memory outside PyTorch"


@pytest.mark.parametrize("marks", [True, False])
def test_a_leak_is_named_with_its_growth_and_when_the_card_is_full(file, marks):
    memory = leaking(marks=marks)
    found = findings(dump(file, memory, opledger={"device_bytes": [memory.peak + 100 * MB]}))["leak"]
    assert (found["source"], found["growth_bytes"], found["saving_bytes"]) == ("/job/log.py(7): keep", MB, 4 * MB)
    assert (found["steps_until_full"], found["saving_ns"], found["share"]) == (100, None, None)
    assert findings(dump(file, memory))["leak"]["steps_until_full"] is None


def test_leaks_in_every_third_step_and_in_inference(file):
    assert findings(dump(file, leaking(3 * MB, steps=12, every=3)))["leak"]["growth_bytes"] == MB
    model = Training()
    for _ in range(5):
        model.memory.free(*model.forward()[:-1])
    assert findings(dump(file, model.memory))["leak"]["source"] == "/job/model.py(32): forward"


def test_what_only_looks_like_a_leak_is_none(file):
    training, kept = Training(), []

    def keep_the_last_three():
        kept.append(training.memory.alloc(MB, training.memory.user("log.py", 7, "keep")))
        if len(kept) > 3:
            training.memory.free(kept.pop(0))

    assert "leak" not in findings(dump(file, training.run(6, keep_the_last_three)))
    training.forward()  # The dump comes in the middle of a step.
    assert "leak" not in findings(dump(file, training.memory))
    one_pass = Training(layers=12)
    one_pass.forward()
    assert "leak" not in findings(dump(file, one_pass.memory))
    assert "fewer than three steps" in answer("findings", file)["notes"][0]


def test_savings_are_what_the_peak_falls_by(file):
    plain, wide = Training().run(), Training(logits=200 * MB).run()
    assert list(findings(dump(file, plain))) == ["checkpointing"]
    assert findings(file)["checkpointing"]["saving_bytes"] <= 15 * MB
    assert not findings(dump(file, Training(checkpoints=True).run()))
    found = findings(dump(file, wide))["huge_temporary"]
    assert found["source"] == "/job/train.py(21): step" and "logits in float32" in found["evidence"]
    # Without it, the peak moves to the next layer's gradient.
    assert found["saving_bytes"] == 197 * MB


def test_diff_follows_lines_across_folders_and_edits(file, tmp_path):
    new = dump(tmp_path / "new.pickle", leaking(allocator=Allocator(folder="/other/", shift=3)))
    found = rows("diff", dump(file, Training().run()), new)
    changed = [
        (row["source"], row["delta_bytes"], row["delta_dump_bytes"]) for row in found if row["verdict"] != "same"
    ]
    assert changed == [("/other/log.py(10): keep", 4 * MB, 4 * MB)]
    assert "+4.19 MB" in run("diff", file, new).stdout
    assert "only with another" in run("diff", file, EXAMPLE, status=1).stderr
    assert "no times" in run("diff", file, new, "--fail-above", "1", "--fail-unsure", status=4).stderr


def test_folders_devices_pipes_and_traces_beside_snapshots(file, tmp_path):
    first, second = Training().run(), Training(Allocator(1), layers=2).run()
    dump(tmp_path / "a.pickle", first, second, opledger={"rank": 5})
    dump(file, second)
    expected = {(5, 0): first.peak, (5, 1): second.peak, (0, 1): second.peak}
    assert totals(rows("memory", tmp_path), "rank device", "bytes") == expected
    assert rows("summary", "-", stdin=gzip.compress(file.read_bytes())) == rows("memory", file)
    assert "`opledger memory`" in run("layers", file, status=1).stderr
    assert "`opledger memory`" in run("export", "--to", "digest", "-o", tmp_path / "out", file, status=1).stderr
    assert rows("layers", tmp_path, EXAMPLE) == rows("layers", EXAMPLE)
    assert "nothing matches" in answer("memory", "--steps", "99", file)["notes"][0]


def test_damage_and_gaps_are_told(file):
    content = snapshot(Training().run())
    file.write_bytes(pickle.dumps(content)[:-200])
    assert "cut off" in run(file, status=1).stderr
    content["device_traces"][0] += [{"action": "alloc", "addr": 1, "size": -5}, "text"]
    file.write_bytes(pickle.dumps(content))
    assert "left out 2 entries" in answer("memory", file)["notes"][0]
    file.write_bytes(pickle.dumps(content["segments"]))
    whole = answer("memory", file)
    assert "no history" in whole["notes"][0] and sum(row["bytes"] for row in whole["rows"]) == 36 * MB
    file.write_bytes(pickle.dumps({"loss": [1.0]}))
    assert "no memory snapshot" in run(file, status=1).stderr


@pytest.mark.parametrize(
    ("name", "peak", "at_dump", "reserved", "codes"),
    [
        ("medium_128_training.pickle.xz", 7_013_335_044, 6_808_535_044, 7_235_174_400, set()),
        ("medium_256_inference.pickle.xz", 1_793_775_616, 1_701_367_808, 1_864_368_128, set()),
        ("llama_healthy.pickle", 4_554_226_048, 601_979_224, 4_863_295_488, set()),
        ("llama_leak.pickle", 4_688_443_776, 736_196_952, 5_911_871_488, {"leak"}),
        ("llama_oom.pickle", 8_584_591_736, 601_979_224, 9_154_068_480, {"out_of_memory"}),
    ],
)
def test_real_snapshots(name, peak, at_dump, reserved, codes):
    whole = answer("memory", shared(f"traces/snapshots/{name}"))
    assert sum(row["bytes"] for row in whole["rows"]) == whole["rows"][0]["peak_bytes"] == peak
    final = whole["details"]["cache"][-1]
    assert (final["allocated_bytes"], final["reserved_bytes"]) == (at_dump, reserved)
    found = {row["finding"]: row for row in whole["details"]["findings"]}
    assert set(found) & {"leak", "out_of_memory"} == codes
    if "leak" in found:
        assert "others.py(111)" in found["leak"]["source"] and found["leak"]["growth_bytes"] == 33_554_432
    for failed in whole["details"]["failures"]:
        assert "loss_utils.py(59)" in failed["library_source"]
        assert (failed["requested_bytes"], failed["cause"]) == (6_291_456_000, "live tensors")


def test_a_real_trace_splits_its_peak_in_every_way():
    path = shared("traces/h200/memory_llama.json.xz")
    whole = answer("memory", "--by", "module,phase,stack,category", path)
    assert totals(whole["rows"], "device module phase", "bytes") == totals(
        rows("memory", path), "device module phase", "bytes"
    )
    assert totals(whole["details"]["sources"], "device", "bytes") == totals(whole["rows"], "device", "bytes")
    assert totals(whole["rows"], "category", "bytes")["activations"] > 2e9


def test_many_steps_with_many_owners_keep_the_fullest(file):
    memory = Allocator()
    for line in range(500):
        memory.note("alloc", 1, addr=line)
        memory.stack = [memory.user("train.py", line, "<module>")]
    for step in range(500):
        with memory.inside(CALL), memory.annotated("Optimizer.step#SGD.step"):
            memory.note("alloc", 1000 + step, addr=MB)
            memory.note("free_requested", 1000 + step, addr=MB)
    dump(file, memory)
    assert set(select("step peak_bytes", "memory", "--steps", "0-300", file)) == {(300, 1800)}
    assert "only the fullest" in answer("memory", "--steps", "0", file)["notes"][0]


@pytest.mark.parametrize("seed", range(15))
def test_scrambled_entries_never_unbalance_the_rows(file, tmp_path, seed):
    chance, memory = random.Random(seed), leaking(logits=40 * MB, layers=3)
    memory.fail(GB, MB)
    content = snapshot(memory)
    entries = content["device_traces"][0]
    records = entries + content["segments"] + [block for each in content["segments"] for block in each["blocks"]]
    for record in chance.sample(records + content["external_annotations"], 40):
        key = chance.choice(list(record))
        odd = [None, 0, -1, 1 << 55, "oom", "segment_map", chance.choice(records).get(key)]
        record[key] = chance.choice(odd) if key != "blocks" else None
    del entries[chance.randrange(len(entries)) :: chance.randint(1, 9)]
    file.write_bytes(pickle.dumps(content))
    found = rows("memory", file)
    assert totals(found, "device", "bytes") == {row["device"]: row["peak_bytes"] for row in found if row["peak_bytes"]}
    run("diff", file, file, "-o", tmp_path / "diff.html")
    run("report", file, "-o", tmp_path / "report.html")
    run(file)
