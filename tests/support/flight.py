"""Runs a model of a distributed job until nothing moves, and writes its flight recorder dumps."""

import json
import pickle
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Call:
    group: str
    name: str = "all_reduce"
    size: int = 8
    dtype: str = "Float"
    line: int = 1
    peer: int | None = None


@dataclass
class Job:
    """Each rank's device runs its calls in order, and its host issues up to `ahead` more."""

    groups: dict
    programs: list
    backend: str = "nccl"
    ahead: int = 0
    timing: bool = False
    host_stops: dict = field(default_factory=dict)  # The rank never issues this call.
    device_stops: dict = field(default_factory=dict)  # Its device never starts this call.
    errors: dict = field(default_factory=dict)  # From this call on, its recorder sees none finish.

    def key(self, rank, call):
        if call.peer is None:
            return call.group
        return (call.group, rank, call.peer) if call.name == "send" else (call.group, call.peer, rank)

    def run(self):
        """How many calls each rank finishes."""
        done = [0] * len(self.programs)

        def current(rank):
            end = min(self.host_stops.get(rank, 10**9), self.device_stops.get(rank, 10**9), len(self.programs[rank]))
            return self.programs[rank][done[rank]] if done[rank] < end else None

        def terms(rank):
            call = current(rank)
            return call and (self.key(rank, call), call.size, call.dtype, call.name if call.peer is None else "")

        moved = True
        while moved:
            moved = False
            for rank in range(len(done)):
                while call := current(rank):
                    members = self.groups[call.group] if call.peer is None else (rank, call.peer)
                    if any(terms(member) != terms(rank) for member in members):
                        break
                    for member in members:
                        done[member] += 1
                    moved = True
        return done

    def dump(self, rank, done, only_unfinished, ring):
        own = [name for name, members in self.groups.items() if rank in members]
        counts = {name: [0, 0] for name in own}
        entries, status = [], {}
        for at, call in enumerate(self.programs[rank][: min(done + 1 + self.ahead, self.host_stops.get(rank, 10**9))]):
            is_p2p, finished = call.peer is not None, at < min(done, self.errors.get(rank, done))
            counts[call.group][is_p2p] += 1
            name, members = call.name, self.groups[call.group]
            if is_p2p:
                name += f" {members.index(rank)}{'->' if name == 'send' else '<-'}{members.index(call.peer)}"
            counters = status.setdefault(str(own.index(call.group)), {"last_completed_collective": -1})
            counters["last_enqueued_collective"] = counts[call.group][is_p2p]
            if finished:
                counters["last_completed_collective"] = counts[call.group][is_p2p]
            started = self.timing and at == done and rank not in self.device_stops
            entries.append(
                {
                    "frames": [
                        {"name": call.name, "filename": "/env/site-packages/torch/distributed/c10d.py", "line": 9},
                        {"name": "step", "filename": "/job/train.py", "line": call.line},
                    ],
                    "record_id": at,
                    "pg_id": own.index(call.group),
                    "process_group": (call.group, "default_pg" if call.group == "0" else "undefined"),
                    "collective_seq_id": counts[call.group][0],
                    "p2p_seq_id": counts[call.group][1],
                    "profiling_name": f"{self.backend}:{name}",
                    "time_created_ns": 1_800_000_000_000_000_000 + at,
                    "input_sizes": [[call.size]],
                    "input_dtypes": [call.dtype],
                    "output_sizes": [[call.size]],
                    "output_dtypes": [call.dtype],
                    "state": "completed" if finished else "started" if started else "scheduled",
                    "retired": finished,
                    "is_p2p": is_p2p,
                }
            )
        used = [name for name in own if str(own.index(name)) in status]
        return {
            "version": "2.10",
            "pg_config": {name: {"name": name, "desc": "", "ranks": str(list(self.groups[name]))} for name in used},
            "pg_status": status,
            "entries": [entry for entry in entries[-ring:] if not (only_unfinished and entry["retired"])],
        }

    def dumps(self, only_unfinished=False, ring=2000):
        return [self.dump(rank, done, only_unfinished, ring) for rank, done in enumerate(self.run())]

    def change(self, rank, at, **fields):
        self.programs[rank][at] = replace(self.programs[rank][at], **fields)


def write(folder, dumps, as_json=False):
    folder.mkdir(exist_ok=True)
    for rank, dump in enumerate(dumps):
        if dump is not None:
            content = json.dumps(dump, sort_keys=True).encode() if as_json else pickle.dumps(dump, 2)
            (folder / f"rank_{rank}").write_bytes(content)
    return folder


def data_parallel(ranks=4, calls=6, **options):
    programs = [[Call("0", line=10 + at) for at in range(calls)] for _ in range(ranks)]
    return Job({"0": range(ranks)}, programs, **options)


def three_way(tensor, data, stages, steps=5, **options):
    """A job with tensor, data and pipeline groups."""
    places = [(s, d, t) for s in range(stages) for d in range(data) for t in range(tensor)]
    groups, names, programs = {"0": range(len(places))}, {}, []
    for axis in (2, 1, 0):
        for rank, place in enumerate(places):
            name = names.setdefault((axis, *place[:axis], *place[axis + 1 :]), str(len(names) + 1))
            groups.setdefault(name, []).append(rank)
    for rank, (s, d, t) in enumerate(places):
        tp, dp, pp = names[2, s, d], names[1, s, t], names[0, d, t]
        before, after = rank - data * tensor, rank + data * tensor
        step = [Call(pp, "recv", 64, line=20, peer=before)] * (s > 0)
        step += [Call(tp, "all_gather", 32, line=21), Call(tp, "reduce_scatter", 32, line=22)]
        step += [Call(pp, "send", 64, line=23, peer=after), Call(pp, "recv", 64, line=24, peer=after)] * (
            s < stages - 1
        )
        step += [Call(tp, "all_to_all", 16, line=25), Call(tp, size=48, line=26)]
        step += [Call(pp, "send", 64, line=27, peer=before)] * (s > 0)
        programs.append([*step, Call(dp, size=1000 + s, line=28), Call("0", size=1, line=29)] * steps)
    return Job(groups, programs, **options)
