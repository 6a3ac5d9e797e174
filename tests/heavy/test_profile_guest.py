"""`opledger profile` as a guest in programs that end early, profile themselves, or have no steps that it can find."""

import sys

from support.cli import select
from support.jobs import profiled, run_job

LOOP = """
import gc, sys, torch
from parts import Net
model = Net()
def step():
    with torch.no_grad():
        model(torch.ones(32))
"""


def run_code(folder, code, *options, status=0):
    return run_job(folder, profiled([sys.executable, "-W", "error", "-c", LOOP + code], *options), status)


def steps_of(folder):
    return [step for step in select("step", "steps", folder / "traces") if step is not None]


def test_a_program_that_fails_midway_gives_its_whole_steps(tmp_path):
    done = run_code(tmp_path, "for _ in range(5): step(); gc.collect()\nmodel(torch.ones(3))", "--skip", 3, status=1)
    assert "shapes cannot be multiplied" in done.stderr and "with 2 of 5 steps" in done.stderr
    assert steps_of(tmp_path) == [3, 4]
    assert (tmp_path / "traces" / "rank0.json").read_text().count('"Python GC"') >= 2


def test_the_programs_own_profiler_wins(tmp_path):
    code = """
for _ in range(5): step()
import warnings; warnings.simplefilter("ignore")
with torch.profiler.profile() as own:
    for _ in range(7): step()
print(sum(event.name == "aten::relu" for event in own.events()), any("module:" in event.name for event in own.events()))
"""
    done = run_code(tmp_path, code, "--skip", 3, "--stop")
    assert done.stdout == "14 False\n" and done.stderr.count("ours gives way") == 1
    assert steps_of(tmp_path) == [3, 4]


def test_a_fault_of_ours_is_one_line(tmp_path):
    code = "import os; os.rmdir('traces'); open('traces', 'w').close()\nfor _ in range(20): step()\nprint('done')"
    done = run_code(tmp_path, code, "--skip", 2)
    assert done.stdout == "done\n"
    assert done.stderr.startswith("opledger: the profiling has stopped") and done.stderr.count("\n") == 1


def test_a_program_with_no_steps_is_told_how_to_mark_them(tmp_path):
    code = "for _ in range(12):\n  with torch.profiler.record_function('step'): torch.ones(4).sum()"
    assert "--step-on step" in run_code(tmp_path, code).stderr
    assert not (tmp_path / "traces").exists()
    run_code(tmp_path, code, "--step-on", "step", "--skip", 4, "--steps", 2)
    assert steps_of(tmp_path) == [4, 5]


def test_steps_can_end_with_an_inner_module(tmp_path):
    run_code(tmp_path, "for _ in range(9): step()", "--step-on", "blocks.?", "--skip", 4, "--steps", 4)
    assert steps_of(tmp_path) == [4, 5, 6, 7]
    assert dict(select("op calls", "ops", tmp_path / "traces"))["aten::relu"] == 4


def test_two_models_keep_their_layers_apart_and_a_compressed_export_is_taken(tmp_path):
    code = """
export = torch.profiler.profile.export_chrome_trace
torch.profiler.profile.export_chrome_trace = lambda self, path: export(self, path + ".gz")
class Critic(Net): pass
critic = Critic()
optimizers = [torch.optim.SGD(each.parameters()) for each in (critic, model)]
for _ in range(9):
    for each, optimizer in [(critic, optimizers[0])] * 3 + [(model, optimizers[1])]:
        each(torch.ones(32)).sum().backward()
        optimizer.step()
"""
    run_code(tmp_path, code, "--skip", 3, "--steps", 2)
    assert steps_of(tmp_path) == [3, 4]
    found = select("module op calls", "ops", "--by", "module", "--phase", "forward", tmp_path / "traces")
    assert {("Critic.head", "aten::linear", 6), ("Net.head", "aten::linear", 2)} <= set(found)
