"""`diff`: rows, intervals, verdicts, notes and the gate for CI."""

import random

import pytest

from support.cli import answer, rows, run, select
from support.comparing import play
from support.kineto import Trace

MS = 1_000_000


@pytest.fixture
def pair(tmp_path):
    return lambda old, new: (play(tmp_path / "old.json", old), play(tmp_path / "new.json", new))


def steps_of(*times):
    return [{"A": ns} for ns in times]


def notes(*args):
    return "\n".join(answer("diff", *args)["notes"])


def screen(*args):
    return " ".join(run("diff", *args).stdout.split())


def test_every_verdict_by_falling_size_of_delta(pair):
    old = [{"Up": 100, "Down": 900, "Level": 500, "Gone": 50}] * 3
    new = [{"Up": 300, "Down": 600, "Level": 500, "Fresh": 70}] * 3
    assert select("module phase old_ns new_ns delta_ns verdict", "diff", *pair(old, new)) == [
        ("Down", "forward", 900, 600, -300, "faster"),
        ("Up", "forward", 100, 300, 200, "slower"),
        ("Fresh", "forward", 0, 70, 70, "added"),
        ("Gone", "forward", 50, 0, -50, "removed"),
        ("Level", "forward", 500, 500, 0, "same"),
    ]


@pytest.mark.parametrize(("modules", "t"), [("A", 2.776445), ("ABCDE", 4.604095)])
def test_interval_is_students_and_widens_with_the_number_of_rows(pair, modules, t):
    """With 4 degrees of freedom, these are the two-sided critical values at 5% and at 1%."""
    old = [dict.fromkeys(modules, ms * MS) for ms in (9, 10, 11)]
    new = [dict.fromkeys(modules, ms * MS) for ms in (12, 13, 14)]
    margin = t * (2 / 3) ** 0.5 * MS
    row = rows("diff", *pair(old, new))[0]
    assert (row["low_ns"], row["high_ns"]) == pytest.approx((3 * MS - margin, 3 * MS + margin), abs=5)
    assert row["verdict"] == ("slower" if margin < 3 * MS else "same")


def test_variances_are_not_pooled(pair):
    """One side is constant, so only the other's 2 degrees of freedom count."""
    (row,) = rows("diff", *pair(steps_of(*[10 * MS] * 8), steps_of(9 * MS, 10 * MS, 11 * MS)))
    assert row["high_ns"] == pytest.approx(4.302653 * MS / 3**0.5, abs=5)


def test_a_row_absent_from_a_step_counts_zero(pair):
    old, new = pair([{"A": 100, "Rare": 400}, *steps_of(100, 100, 100)], [{"A": 100, "Rare": 400}] * 2)
    assert select("module old_ns new_ns", "diff", old, new)[0] == ("Rare", 100, 400)


def test_rounded_rows_add_up_to_the_step(pair):
    old = [dict.fromkeys("ABCDEF", ns) for ns in (100, 100, 101)]
    new = [dict.fromkeys("ABCDEF", ns) for ns in (200, 201, 201)]
    found = rows("diff", *pair(old, new))
    assert [sum(row[name] for row in found) for name in ("old_ns", "new_ns", "delta_ns")] == [602, 1204, 602]
    assert all(row["low_ns"] <= row["delta_ns"] <= row["high_ns"] for row in found)


def test_one_step_is_unsure(pair):
    old, new = pair(steps_of(100), steps_of(900, 900))
    assert select("delta_ns low_ns high_ns verdict", "diff", old, new) == [(800, None, None, "unsure")]
    assert "too few steps" in notes(old, new)


@pytest.mark.parametrize("by", ["op", "kernel", "class"])
def test_other_groupings_have_an_idle_row(pair, by):
    old, new = pair(steps_of(100, 100), steps_of(100, 100))
    new.kernel("gemm", 2 * MS + 260, 2 * MS + 300, new.launch(1050, 1060))
    found = rows("diff", "--by", by, old, new)
    assert "module" not in found[0] and "phase" not in found[0]
    assert (found[0][by], found[0]["delta_ns"]) == ("(idle)", 30)
    assert sum(row["delta_ns"] for row in found) == 50


def test_a_step_is_the_mean_over_its_devices(tmp_path):
    for side, times in {"old": (100, 300), "new": (100, 700)}.items():
        (tmp_path / side).mkdir()
        for rank, ns in enumerate(times):
            play(tmp_path / side / f"{rank}.json", steps_of(ns), rank=rank).write()
    sides = tmp_path / "old", tmp_path / "new"
    assert select("old_ns new_ns verdict", "diff", *sides) == [(200, 400, "unsure")]
    assert select("old_ns new_ns", "diff", "--rank", 1, *sides) == [(300, 700)]


def test_selection_applies_to_both_sides(pair):
    old, new = pair([{"A": 900, "B": 5}, {"A": 100, "B": 5}], [{"A": 800, "B": 5}, {"A": 150, "B": 5}])
    assert select("module old_ns new_ns", "diff", "--steps", 1, "--module", "A", old, new) == [("A", 100, 150)]


def test_vendors_align_by_module(tmp_path):
    old = play(tmp_path / "old.json", steps_of(100, 100), kernel="sm90_gemm")
    new = play(tmp_path / "new.json", steps_of(80, 80), kernel="Cijk_Alik")
    new.header["deviceProperties"][0]["name"] = "Other GPU"
    assert select("module verdict", "diff", old, new) == [("A", "faster")]
    assert "Test GPU" in notes(old, new) and "Other GPU" in notes(old, new)


def test_notes_tell_only_of_real_differences(tmp_path):
    old = play(tmp_path / "old.json", steps_of(100, 100), shapes=[[8, 64]])
    twin = play(tmp_path / "twin.json", steps_of(100, 100), shapes=[[8, 64]])
    wider = play(tmp_path / "wider.json", steps_of(100, 100), shapes=[[16, 64]])
    assert "run-to-run noise" in notes(old, twin) and "differ" not in notes(old, twin)
    assert "shapes differ" in notes(old, wider)


def test_work_outside_steps_is_left_out_and_told(pair):
    old, new = pair(steps_of(100, 100), steps_of(100, 100))
    new.kernel("late", 2 * MS + 200, 7 * MS + 200, new.launch(5000, 5010))
    assert select("delta_ns", "diff", old, new) == [0]
    assert "outside steps" in notes(old, new)


def test_traces_without_steps_or_devices_compare_as_one_step_of_host_time(tmp_path):
    old, new = Trace(tmp_path / "old.json"), Trace(tmp_path / "new.json")
    old.op("aten::mm", 0, 100)
    new.op("aten::mm", 0, 250)
    assert select("op old_ns new_ns verdict", "diff", "--by", "op", old, new) == [("aten::mm", 100, 250, "unsure")]


def test_screen_does_not_call_noise_a_change(pair):
    text = screen(*pair(steps_of(MS, 90 * MS, 5 * MS), steps_of(MS, 60 * MS, 5 * MS)))
    assert "no detectable change" in text and "swing" in text and "faster" not in text.lower()


@pytest.mark.parametrize(
    ("new", "status"),
    [((1100, 1100), 3), ((1010, 1010), 0), ((900, 900), 0), ((900, 1500), 0), ((5000,), 0)],
    ids=["surely slower", "within the limit", "faster", "noisy", "one step"],
)
def test_fail_above(pair, new, status):
    assert rows("diff", "--fail-above", "2%", *pair(steps_of(1000, 1000), steps_of(*new)), status=status)


def test_wrong_usage_and_missing_input(pair, tmp_path):
    old, new = pair(steps_of(100), steps_of(100))
    assert "two paths" in run("diff", old, status=2).stderr
    assert "--fail-above" in run("diff", "--fail-above", "much", old, new, status=2).stderr
    assert "absent.json" in run("diff", old, tmp_path / "absent.json", status=1).stderr


class NoisyRuns:
    """30 training steps of 4 modules. The host's events never change, so they are encoded once."""

    ROWS = tuple((f"Layer_{n}", phase) for n in range(4) for phase in ("forward", "backward"))
    KERNEL = b',{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":%d,"dur":%d,"args":{"correlation":%d}}'

    def __init__(self):
        trace, self.launches = Trace(), []
        for step in range(30):
            trace.step(step, step * 1000, step * 1000 + 1000)
            for place, (module, phase) in enumerate(self.ROWS):
                at, seq = step * 1000 + place * 100, step * 10 + place // 2
                if phase == "forward":
                    trace.module(module, at + 10, at + 90)
                    trace.op("aten::mm", at + 20, at + 80, seq=seq)
                else:
                    trace.backward("MmBackward0", at + 20, at + 80, seq=seq, tid=100)
                self.launches.append((place, trace.launch(at + 30, at + 40)))
        self.host = trace.text(bare=True).rstrip(b"]")

    def write(self, path, chance, slowed=None):
        kernels, now_us = [], 1000
        for place, launch in self.launches:
            us = round(1000 * (place + 1) * chance.gauss(1, 0.03) * (1.1 if self.ROWS[place] == slowed else 1))
            kernels.append(self.KERNEL % (now_us, us, launch))
            now_us += us
        path.write_bytes(self.host + b"".join(kernels) + b"]")
        return path


def test_power_and_false_alarms(tmp_path):
    runs, found_alone, false_alarms = NoisyRuns(), 0, 0

    def flagged(old, new):
        return [
            (row["module"], row["phase"], row["verdict"]) for row in rows("diff", old, new) if row["verdict"] != "same"
        ]

    for seed in range(200):
        chance, slowed = random.Random(seed), (f"Layer_{seed % 4}", "backward")
        old = runs.write(tmp_path / "old.json", chance)
        found_alone += flagged(old, runs.write(tmp_path / "new.json", chance, slowed)) == [(*slowed, "slower")]
        false_alarms += bool(flagged(old, runs.write(tmp_path / "new.json", chance)))
    print(f"of 200: {found_alone} flag the slowed row alone, {false_alarms} raise a false alarm")
    assert found_alone >= 180 and false_alarms <= 20
