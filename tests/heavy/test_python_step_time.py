"""The step that opledger.torch.profile times before it records. No test here depends on the machine's speed."""

import json
import time
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from support.package import opledger

MS = 1_000_000


def record(path, skip, each_step=lambda number: None, model=None):
    """Trains for real, and gives the stored step or None."""
    model = model or nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    with opledger.torch.profile(model, path, skip=skip, steps=2) as p:
        for number in range(skip + 3):
            model(torch.ones(2, 4)).sum().backward()
            each_step(number)
            p.step()
    assert [row["step"] for row in p.steps() if row["step"] is not None] == [skip, skip + 1]
    assert {("0", "forward"), ("0", "backward")} <= {(row["module"], row["phase"]) for row in p.layers()}
    return json.loads(path.read_text()).get("opledger_step_ns")


@pytest.fixture
def host(monkeypatch):
    """The host's clock, which moves only when a test moves it."""
    clock = SimpleNamespace(now_ns=0)
    monkeypatch.setattr("opledger._step_timer.time", SimpleNamespace(perf_counter_ns=lambda: clock.now_ns))
    return clock


@pytest.fixture
def gpu(monkeypatch, host):
    """A stand-in for a device with one stream, which does the work that it is given in order."""
    device = SimpleNamespace(free_at_ns=0, waits=0)

    class Event:
        def __init__(self, enable_timing):
            assert enable_timing

        def record(self, stream):
            self.at_ns = max(stream.free_at_ns, host.now_ns)

        def synchronize(self):
            device.waits += 1
            host.now_ns = max(host.now_ns, self.at_ns)

        def elapsed_time(self, end):
            assert end.at_ns <= host.now_ns, "the event has not completed"
            return (end.at_ns - self.at_ns) / MS

    monkeypatch.setattr(opledger.torch, "accelerators_of", lambda model: {torch.device("cuda", 0)})
    monkeypatch.setattr(torch.cuda, "Event", Event)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: device)
    return device


def test_the_stored_step_lies_between_the_loops_own_readings(tmp_path):
    ends = []
    stored = record(tmp_path / "run.json", 7, lambda _: (time.sleep(0.02), ends.append(time.perf_counter_ns())))
    # A step's mark comes after its own reading, and before the next step's sleep begins.
    longest = sorted(ends[step + 1] - 20 * MS - ends[step - 1] for step in (2, 3, 4))
    assert type(stored) is int and 20 * MS <= stored <= longest[1]


def test_cold_odd_and_profiled_steps_do_not_count(tmp_path, host):
    def each_step(number):
        is_watched = torch.autograd._profiler_enabled() or bool(nn.modules.module._global_forward_hooks)
        assert is_watched == (5 <= number < 9)
        host.now_ns += [900, 800, 10, 500, 11][number] * MS if number < 5 else 70 * MS

    assert record(tmp_path / "run.json", 7, each_step) == 11 * MS


def test_only_the_end_of_a_long_warm_up_counts(tmp_path, host):
    def each_step(number):
        host.now_ns += (50 if number < 190 else 10) * MS

    assert record(tmp_path / "run.json", 300, each_step) == 10 * MS


def test_too_few_skipped_steps_store_nothing_even_after_a_trace_that_did(tmp_path):
    assert record(tmp_path / "first.json", 7)
    assert [record(tmp_path / "run.json", skip) for skip in (0, 1, 6)] == [None] * 3


@pytest.mark.parametrize(("host_ms", "device_ms", "backlog_ms"), [(2, 30, 0), (30, 2, 0), (30, 2, 5000), (2, 30, 5000)])
def test_the_slower_of_host_and_device_sets_the_step(tmp_path, host, gpu, host_ms, device_ms, backlog_ms):
    def each_step(_):
        gpu.free_at_ns = max(gpu.free_at_ns, host.now_ns) + device_ms * MS
        host.now_ns += host_ms * MS

    gpu.free_at_ns = backlog_ms * MS
    assert record(tmp_path / "run.json", 12, each_step) == 30 * MS
    assert gpu.waits == 1


def test_a_device_without_timed_events_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(opledger.torch, "accelerators_of", lambda model: {torch.device("xla", 0)})
    assert record(tmp_path / "run.json", 7) is None


@pytest.mark.filterwarnings("ignore:Using `torch.compile")
def test_the_late_hooks_compile_nothing_in_the_recorded_steps(tmp_path):
    compilations, so_far = [], []
    model = nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.Linear(4, 4), nn.ReLU()))
    model[1] = torch.compile(model[1], backend=lambda graph, _: compilations.append(1) or graph, fullgraph=True)
    assert record(tmp_path / "run.json", 7, lambda _: so_far.append(len(compilations)), model)
    assert so_far[5] == so_far[8] > 0
