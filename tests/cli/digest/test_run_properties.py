"""How a run is laid out in files never changes a result: merged or split, copied, renamed or recompressed."""

import random

import pytest

from support.cli import answer, recorded_rows, run
from support.kineto import Trace
from support.random_trace import random_trace
from support.workload import Workload

QUESTIONS = (
    ("summary",),
    ("findings",),
    ("layers", "--by", "rank,step"),
    ("ops", "--by", "module,phase,shapes,kernel"),
    ("kernels",),
    ("steps",),
    ("idle", "--by", "rank,device"),
    ("copies",),
    ("collectives",),
    ("ranks",),
)
SUFFIXES = (".json", ".json.gz", ".json.zst")
MERGERS = {
    "pid prefix": lambda event, rank: event | {"pid": f"rank{rank}_{event['pid']}"},
    "SGLang": lambda event, rank: event | {"pid": f"[TP{rank:02}] {event['pid']}"},
    "args.rank": lambda event, rank: event | {"args": event.get("args", {}) | {"rank": rank}},
}


def results(path):
    """All of each answer but its notes, which name files."""
    return {question: answer(*question, path) | {"notes": None} for question in QUESTIONS}


def random_ranks(seed):
    """Ranks with the same pids, devices and correlation ids. With an even seed they run the same collectives too."""
    ranks = [random_trace(seed + 1000 * rank * (seed % 2), rank=rank) for rank in range(3)]
    for rank, trace in enumerate(ranks):
        trace.header["distributedInfo"]["world_size"] = len(ranks)
        launch = trace.launch(40_000, 40_010)
        trace.kernel("ncclDevKernel_AllReduce", 40_100 + 300 * rank, 42_000, launch)
    return ranks


def new_folder(parent, name):
    (parent / name).mkdir()
    return parent / name


def write_plainly(ranks, parent):
    folder = new_folder(parent, "plain")
    for rank, trace in enumerate(ranks):
        trace.write(folder / f"{rank}.json")
    return folder


def merged(ranks, numbers, label):
    """Mergers keep the first file's header."""
    whole = Trace()
    whole.header = ranks[numbers[0]].header
    whole.events = [label(event, rank) for rank in numbers for event in ranks[rank].events]
    return whole


@pytest.mark.parametrize("merger", MERGERS)
@pytest.mark.parametrize("seed", range(4))
def test_merging_ranks_into_one_file_changes_nothing(tmp_path, seed, merger):
    ranks, chance = random_ranks(seed), random.Random(seed)
    whole = merged(ranks, chance.sample(range(len(ranks)), len(ranks)), MERGERS[merger])
    assert results(whole.write(tmp_path / "merged.json")) == results(write_plainly(ranks, tmp_path))


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_merged_copied_and_recompressed_files_changes_nothing(tmp_path, seed):
    ranks, chance, folder = random_ranks(seed), random.Random(seed), new_folder(tmp_path, "mixed")

    def new_name(suffix):
        return folder / f"{chance.getrandbits(32):08x}{suffix}"

    together = chance.sample(range(len(ranks)), chance.choice((0, 2, 3)))
    if together:
        merged(ranks, together, chance.choice(list(MERGERS.values()))).write(new_name(chance.choice(SUFFIXES)))
    for rank, trace in enumerate(ranks):
        for _ in range(chance.randint(rank not in together, 2)):
            trace.write(new_name(chance.choice(SUFFIXES)))
    for path in sorted(folder.iterdir()):
        if chance.random() < 0.4:
            run("digest", path, "-o", new_name(".opld"))
            if chance.random() < 0.5:
                path.unlink()
    assert results(folder) == results(write_plainly(ranks, tmp_path))


@pytest.mark.parametrize("seed", range(6))
def test_splitting_a_capture_between_its_steps_changes_nothing(tmp_path, seed):
    chance, whole, folder = random.Random(seed), Trace(tmp_path / "whole.json", rank=0), new_folder(tmp_path, "parts")
    work, edges = Workload(whole), []
    for _ in work.steps(5):
        edges.append(len(whole.events))
        for _ in range(chance.randint(1, 4)):
            with work.inside(whole.module, f"Block_{chance.randrange(3)}"):
                work.pause(chance.choice((0, 30, 900)))
                work.kernel(chance.choice(("gemm", "relu")), chance.randint(1, 400))
        work.wait()
        work.pause(chance.randrange(200))
    cuts = [0, *sorted(chance.sample(edges[1:], 2)), len(whole.events)]
    for name, first, end in zip(chance.sample("abc", 3), cuts, cuts[1:], strict=False):
        part = Trace(rank=0)
        part.events = whole.events[first:end]
        part.write(folder / f"{name}{chance.choice(SUFFIXES)}")
    # The idle time between two files is in both results, but as two gaps and not one, so `idle` is not compared.
    for view in ("summary", "layers", "ops", "kernels", "steps"):
        assert recorded_rows(view, folder) == recorded_rows(view, whole), view
