"""Small GPU programs, a brute-force simulator for them, and the trace that a profiler without any cost would write.

A program is one list of instructions for each rank, which every step repeats. The simulator shares nothing with
opledger's replay: it moves whichever host or stream can move, until all are done.
"""

import itertools
import random
import statistics
from collections import defaultdict
from dataclasses import dataclass, replace

from support.kineto import Trace

US, MS = 1000, 1000000
CALL, LAG, GAP = 5 * US, 2 * US, 1 * US
STREAMS, COMM_STREAM = (7, 8, 9), 20
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


@dataclass(frozen=True)
class Do:
    """`what` is work, kernel, collective, record, wait, sync_stream, sync_event or sync_device."""

    what: str
    module: str = ""
    ns: int = 0
    stream: int = 7
    event: int = 0


@dataclass
class Task:
    """An instruction on a stream."""

    do: Do
    ready: int
    call: int
    after: "Task | None" = None
    start: int | None = None
    end: int | None = None


class Rank:
    def __init__(self, instructions, steps):
        self.todo = [(step, do) for step in range(steps) for do in (*instructions, None)][::-1]
        self.now = 0
        self.streams, self.events = defaultdict(list), {}
        self.done = []  # (instruction, start, end, task)
        self.step_ends, self.tasks_by_step_end = [0], [[]]

    def awaited(self, do):
        if do.what == "sync_event":
            return [self.events[do.event]]
        chosen = self.streams.values() if do.what == "sync_device" else [self.streams[do.stream]]
        return [tasks[-1] for tasks in chosen if tasks]

    def move_host(self):
        if not self.todo:
            return False
        _, do = self.todo[-1]
        start, task = self.now, None
        if do is None:
            self.step_ends.append(self.now)
            self.tasks_by_step_end.append([task for tasks in self.streams.values() for task in tasks])
        elif do.what == "work":
            self.now += do.ns
        elif do.what.startswith("sync"):
            if any(task.end is None for task in self.awaited(do)):
                return False
            self.now = max([self.now, *(task.end for task in self.awaited(do))]) + CALL
            task = self.events.get(do.event)
        else:
            self.now += CALL
            task = Task(do, self.now, len(self.done) + 1, self.events[do.event] if do.what == "wait" else None)
            self.streams[do.stream].append(task)
            if do.what == "record":
                self.events[do.event] = task
        if do:
            self.done.append((do, start, self.now, task))
        self.todo.pop()
        return True

    def step_times(self):
        """A step ends when the host and all that it has launched are done."""
        ends = [
            max([host, *(task.end for task in tasks)])
            for host, tasks in zip(self.step_ends, self.tasks_by_step_end, strict=True)
        ]
        return [end - start for start, end in itertools.pairwise(ends)]


def move_stream(tasks, peers):
    moved = False
    for at, task in enumerate(tasks):
        if task.end is not None:
            continue
        free = tasks[at - 1].end if at else 0
        if task.do.what in ("record", "wait"):
            if task.after and task.after.end is None:
                break
            task.end = max(free, task.after.end if task.after else 0)
        else:
            moved |= task.start is None
            task.start = max(free + GAP, task.ready + LAG)
            starts = [task.start]
            if task.do.what == "collective":
                starts = [other[at].start if at < len(other) else None for other in peers]
            if None in starts:
                break
            task.end = max(starts) + task.do.ns
        moved = True
    return moved


def simulate(program, steps):
    ranks = [Rank(instructions, steps) for instructions in program]
    moved = True
    while moved:
        moved = False
        peers = [rank.streams[COMM_STREAM] for rank in ranks]
        for rank in ranks:
            while rank.move_host():
                moved = True
            for tasks in list(rank.streams.values()):
                moved |= move_stream(tasks, peers)
    assert not any(rank.todo for rank in ranks), "the program hangs"
    return ranks


def steady_step(program, steps):
    """The median step over all ranks, once as many steps again have run."""
    return statistics.median(time for rank in simulate(program, 2 * steps) for time in rank.step_times()[steps:])


CALLS = {
    "kernel": "cudaLaunchKernel",
    "collective": "cudaLaunchKernel",
    "record": "cudaEventRecord",
    "wait": "cudaStreamWaitEvent",
    "sync_stream": "cudaStreamSynchronize",
    "sync_event": "cudaEventSynchronize",
    "sync_device": "cudaDeviceSynchronize",
}
SYNC_KINDS = {"wait": "Stream Wait Event", "sync_stream": "Stream Sync", "sync_event": "Event Sync"}


def state_wait(trace, do, start, end, call, record):
    args = {"cuda_sync_kind": SYNC_KINDS[do.what], "stream": do.stream, "device": 0, "correlation": call}
    if do.what != "sync_stream":
        args |= {"wait_on_stream": record.do.stream, "wait_on_cuda_event_record_corr_id": record.call}
    trace.span("cuda_sync", SYNC_KINDS[do.what], start, end, pid=0, tid=do.stream, args=args)


def write_traces(folder, program, steps, *, states_waits=True):
    """One file for each rank, each on a clock of its own. Returns the folder."""
    folder.mkdir(exist_ok=True)
    for number, rank in enumerate(simulate(program, steps)):
        trace = Trace(folder / f"rank{number}.json", rank=number, origin=(1 + 7 * number) * 1000 * MS)
        trace.header["distributedInfo"]["world_size"] = len(program)
        for step in range(steps):
            trace.step(step, rank.step_ends[step], rank.step_ends[step + 1])
        for call, (do, start, end, task) in enumerate(rank.done, 1):
            if do.module:
                trace.range(do.module, start, end)
            if do.what == "work":
                continue
            trace.launch(start, end, CALLS[do.what], correlation=call)
            if do.what in ("kernel", "collective"):
                trace.kernel(
                    ALL_REDUCE if do.what == "collective" else f"{do.module}_kernel",
                    task.start,
                    task.end,
                    call,
                    stream=do.stream,
                )
            elif states_waits and do.what in SYNC_KINDS:
                state_wait(trace, do, start, end, call, task.after if do.what == "wait" else task)
        trace.write()
    return folder


def sped_up(program, module, factor):
    def changed(do):
        return replace(do, ns=round(do.ns / factor)) if do.module == module and do.what != "work" else do

    return [[changed(do) for do in instructions] for instructions in program]


def without(program, module):
    return [[do for do in instructions if do.module != module] for instructions in program]


def hand_over(source, target, event):
    return [Do("record", stream=source, event=event), Do("wait", stream=target, event=event)]


def random_stretch(rng, events):
    instructions = []
    for _ in range(rng.randint(3, 8)):
        module, stream, other = rng.choice("ABCD"), *rng.sample(STREAMS, 2)
        choice = rng.random()
        if choice < 0.55:
            instructions.append(Do("kernel", module, rng.randint(200, 5000) * US, stream))
        elif choice < 0.7:
            instructions.append(Do("work", module, rng.randint(200, 4000) * US))
        elif choice < 0.88:
            events.append(len(events) + 1)
            instructions += hand_over(other, stream, events[-1])
        else:
            kind = rng.choice(["sync_stream", "sync_device", *(["sync_event"] if events else [])])
            instructions.append(Do(kind, stream=stream, event=rng.choice(events) if events else 0))
    return instructions


def random_program(seed, ranks):
    """Kernels of the modules A to D on three streams, with waits of every kind and, between ranks, collectives."""
    rng = random.Random(seed)
    transfers = [rng.randint(200, 3000) * US for _ in range(rng.randint(1, 3) if ranks > 1 else 0)]
    ending = [Do("sync_device")] if rng.random() < 0.7 else []
    program = []
    for _ in range(ranks):
        instructions = [Do("kernel", "ABC"[at], 300 * US, stream) for at, stream in enumerate(STREAMS)]
        events = []
        for transfer in transfers:
            instructions += random_stretch(rng, events) + hand_over(rng.choice(STREAMS), COMM_STREAM, 100)
            instructions.append(Do("collective", "Comm", transfer, COMM_STREAM))
            instructions += hand_over(COMM_STREAM, rng.choice(STREAMS), 101)
        program.append(instructions + random_stretch(rng, events) + random_stretch(rng, events) + ending)
    return program
