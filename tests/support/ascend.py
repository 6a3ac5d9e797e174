"""Builds Ascend profiles. Every interval is a start and an end, in integer nanoseconds after EPOCH.

    profile = Database(path)            # or TraceView(path)
    launch = profile.launch(40, 45, op=profile.op("aclnnMm", 10, 30))
    profile.kernel("MatMul", 50, 90, launch)
    rows("layers", profile)

Both are written out whenever they are used as a path.
"""

import csv
import itertools
import json
import sqlite3
import struct
from collections import defaultdict
from contextlib import closing

EPOCH = 1_750_000_000_000_000_001  # No double holds it.
PID, MAIN, AUTOGRAD, QUEUE = 100, 100, 200, 300
NONE = 2**32 - 1
OP, QUEUED, FRAME = 50001, 50002, 50003


def micros(ns):
    return f"{ns // 1000}.{ns % 1000:03}"


def rank_folder(parent, rank):
    """Make a rank's folder with its profiler_info file; return the folder in it that holds the exports."""
    output = parent / f"worker{9 - rank}_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True, exist_ok=True)
    (output.parent / f"profiler_info_{rank}.json").write_text(json.dumps({"config": {}, "rank_id": rank}))
    return output


class Database:
    """`tables` holds rows as dicts, which may still be changed. Tables without rows are left out, as msprof does."""

    def __init__(self, path, *, rank=None, schema="1.0.0"):
        self.path, self.schema = path, schema
        self.tables = defaultdict(list)
        self._ids = itertools.count(1)
        self._handles = itertools.count(0)  # They overlap with connection ids, and are not the same thing.
        self.add("META_DATA", name="SCHEMA_VERSION", value=schema)
        if rank is not None:
            self.add("RANK_DEVICE_MAP", rankId=rank, deviceId=0)

    def add(self, table, **row):
        self.tables[table].append(row)
        return row

    def text(self, value):
        """A new id every time: one text can have several."""
        if value is None:
            return None
        return self.add("STRING_IDS", id=2**28 + len(self.tables["STRING_IDS"]), value=value)["id"]

    def op(self, name, start, end, *, tid=MAIN, seq=-1, kind=OP, shapes=None, types=None):
        return self.add(
            "PYTORCH_API",
            startNs=str(EPOCH + start),
            endNs=str(EPOCH + end),
            globalTid=PID << 32 | tid,
            connectionId=None,
            name=self.text(name),
            sequenceNumber=seq,
            fwdThreadId=int(tid == AUTOGRAD and seq >= 0),
            inputDtypes=self.text(types),
            inputShapes=self.text(shapes),
            callchainId=None,
            type=kind,
        )

    def module(self, name, start, end):
        self.op(f"nn.Module: {name}", start, end, kind=FRAME)

    def step(self, number, start, end):
        self.add("STEP_TIME", id=number, startNs=EPOCH + start, endNs=EPOCH + end)
        self.op(f"ProfilerStep#{number}", start, end)

    def mstx(self, name, start, end, domain="Module"):
        self.add(
            "MSTX_EVENTS",
            **interval(start, end),
            eventType=2,
            rangeId=next(self._ids),
            category=NONE,
            message=self.text(name),
            globalTid=PID << 32 | MAIN,
            endGlobalTid=PID << 32 | MAIN,
            domainId=self.text(domain),
            connectionId=4_000_000_000 + next(self._ids),
        )

    def connect(self, *ops):
        """Give the ops one new connection id, and return it."""
        connection = next(self._ids)
        for op in ops:
            if op["connectionId"] is None:
                op["connectionId"] = next(self._handles)
            self.add("CONNECTION_IDS", id=op["connectionId"], connectionId=connection)
        return connection

    def backward(self, name, start, end, forward):
        self.op(f"autograd::engine::evaluate_function: {name}", start, end, tid=AUTOGRAD)
        self.connect(forward, self.op(name, start + 1, end - 1, tid=AUTOGRAD, seq=forward["sequenceNumber"]))

    def queue(self, enqueued, dequeued):
        self.connect(
            self.op("Enqueue", enqueued, enqueued + 1, kind=QUEUED),
            self.op("Dequeue@work", dequeued, dequeued + 1, tid=QUEUE, kind=QUEUED),
        )

    def launch(self, start, end, name="launch", *, op=None, tid=QUEUE):
        """A CANN call, on behalf of `op`. Returns the connection id for its tasks."""
        connection = self.connect(op) if op else self.connect()
        row = {"type": 10000 if name == "launch" else 20000, "globalTid": PID << 32 | tid, "connectionId": connection}
        self.add("CANN_API", **interval(start, end), **row, name=self.text(name))
        return connection

    def task(self, kind, start, end, launch=None, *, stream=2, context=NONE):
        number = next(self._ids)
        self.add(
            "TASK",
            **interval(start, end),
            deviceId=0,
            connectionId=-1 if launch is None else launch,
            globalTaskId=number,
            globalPid=PID,
            taskType=self.text(kind),
            contextId=context,
            streamId=stream,
            taskId=number,
            modelId=NONE,
        )
        return number

    def _describe(self, table, name, task, kind, **more):
        self.add(table, name=self.text(name), globalTaskId=task, **more, taskType=self.text(kind))
        self.tables[table][-1]["opType"] = self.text(name)

    def kernel(self, name, start, end, launch=None, **where):
        counts = {"blockDim": 8, "mixBlockDim": 0}
        if self.schema >= "1.2":
            counts = {"blockNum": 8, "mixBlockNum": 0, "opState": 0, "gridDim": self.text("N/A"), "blockDim": None}
        task = self.task("KERNEL_AICORE", start, end, launch, **where)
        self._describe("COMPUTE_TASK_INFO", name, task, "AI_CORE", **counts)

    def schedule(self, name, start, end, launch=None):
        task = self.task("KERNEL_AICPU", start, end, launch, stream=6)
        self._describe("COMMUNICATION_SCHEDULE_TASK_INFO", name, task, "AI_CPU")

    def collective(self, kind, start, end, launch):
        """With the long task and the sub-task that tell of the same work."""
        number = next(self._ids)
        name, group = self.text(f"{kind}_7_{number}_1"), self.text("group")
        newer = {"deviceId": 0, "rankSize": 2} if self.schema >= "1.2" else {}
        row = {"connectionId": launch, "groupName": group, "opId": number, "dataType": 4, "count": 1024}
        self.add("COMMUNICATION_OP", opName=name, **interval(start, end), **row, opType=self.text(kind), **newer)
        self.task("AI_CORE", start, end, launch, stream=4)
        part = {"globalTaskId": self.task("SDMA", start, end - 1, launch, stream=5), "taskType": self.text("Memcpy")}
        peers = {"srcRank": 0, "dstRank": 1, "size": 4096}
        self.add("COMMUNICATION_TASK_INFO", name=name, **part, groupName=group, **peers, opId=number)

    def copy(self, start, end, launch=None, *, size=None, operation=None):
        task = self.task("MEMCPY_ASYNC", start, end, launch)
        if size is not None:
            self.add("MEMCPY_INFO", globalTaskId=task, size=size, memcpyOperation=operation)

    def write(self):
        self.path.unlink(missing_ok=True)
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for table, rows in self.tables.items():
                if rows:
                    database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                    database.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)
        return self.path

    def __fspath__(self):
        return str(self.write())


def interval(start, end):
    return {"startNs": EPOCH + start, "endNs": EPOCH + end}


class TraceView:
    CANN, HARDWARE, HCCL, OVERLAP = (PID * 1024 + track * 32 for track in (7, 13, 15, 23))

    def __init__(self, path):
        self.path, self.events = path, []
        self._ids = itertools.count(1)
        self._launches = {}

    def span(self, pid, tid, name, start, end, **fields):
        times = {"ts": micros(EPOCH + start), "dur": (end - start) / 1000}
        self.events.append({"ph": "X", "name": name, "pid": pid, "tid": tid, **times, **fields})
        return self.events[-1]

    def flow(self, cat, name, number, source, target):
        for phase, at in (("s", source), ("f", target)):
            where = {key: at[key] for key in ("pid", "tid", "ts")}
            self.events.append({"ph": phase, "bp": "e", "name": name, "id": number, **where, "cat": cat})

    def op(self, name, start, end, *, tid=MAIN, seq=-1, shapes=None, types=None):
        args = {"Sequence number": seq, "Fwd thread id": int(tid == AUTOGRAD and seq >= 0)}
        if shapes is not None:
            args |= {"Input Dims": shapes, "Input type": types}
        return self.span(PID, tid, name, start, end, cat="cpu_op", args=args)

    def module(self, name, start, end):
        self.span(PID, MAIN, f"nn.Module: {name}", start, end, cat="python_function", args={})

    def step(self, number, start, end):
        self.op(f"ProfilerStep#{number}", start, end)

    def backward(self, name, start, end, forward):
        seq = forward["args"]["Sequence number"]
        self.op(f"autograd::engine::evaluate_function: {name}", start, end, tid=AUTOGRAD)
        self.flow("fwdbwd", "fwdbwd", seq, forward, self.op(name, start + 1, end - 1, tid=AUTOGRAD, seq=seq))

    def queue(self, enqueued, dequeued):
        args = {"correlation_id": next(self._ids)}
        source = self.span(PID, MAIN, "Enqueue", enqueued, enqueued + 1, cat="enqueue", args=args)
        target = self.span(PID, QUEUE, "Dequeue@work", dequeued, dequeued + 1, cat="dequeue", args=args)
        self.flow("async_task_queue", "enqueue_to_dequeue", args["correlation_id"], source, target)

    def launch(self, start, end, name="launch", *, op=None, tid=QUEUE):
        connection = next(self._ids)
        name = f"{'Node' if name == 'launch' else 'AscendCL'}@{name}"
        self._launches[connection] = op, self.span(self.CANN, tid, name, start, end, args={"connection_id": connection})
        return connection

    def _link(self, launch, target, start):
        if launch is not None:
            op, call = self._launches[launch]
            number = str(2**65 + next(self._ids))
            self.flow("HostToDevice", f"HostToDevice{number}", number, call, target)
            if op:
                self.flow("async_npu", "torch_to_npu", EPOCH + start, op, target)

    def task(self, name, start, end, launch=None, *, stream=2, context=NONE, kind="Other"):
        args = {"Task Type": kind, "Physic Stream Id": stream, "Task Id": next(self._ids), "Subtask Id": context}
        args["connection_id"] = -1 if launch is None else launch
        return self.span(self.HARDWARE, stream, name, start, end, args=args)

    def kernel(self, name, start, end, launch=None, **where):
        self._link(launch, self.task(name, start, end, launch, kind="AI_CORE", **where), start)
        self.span(self.OVERLAP, 0, "Computing", start, end)

    def collective(self, kind, start, end, launch):
        name = f"{kind}_7_{next(self._ids)}_1"
        self._link(launch, self.span(self.HCCL, 0, name, start, end, args={"connection_id": launch}), start)
        self.span(self.HCCL, 1, "Memcpy", start, end - 1, args={"dst rank": 1, "size(Byte)": 4096})
        self.task("SDMA", start, end - 1, launch, stream=5)

    def copy(self, start, end, launch=None):
        self._link(launch, self.task("MEMCPY_ASYNC", start, end, launch), start)

    def write(self):
        """The names come last, so that a reader cannot count on knowing them early."""
        processes = {PID: "Python", self.CANN: "CANN", self.HARDWARE: "Ascend Hardware", self.HCCL: "HCCL"}
        names = [("process_name", pid, 0, name) for pid, name in processes.items()]
        names += [("process_name", self.OVERLAP, 0, "Overlap Analysis")]
        names += [("thread_name", self.HCCL, 0, "Group 0 Communication"), ("thread_name", self.HCCL, 1, "Plane 0")]
        records = [{"name": key, "pid": p, "tid": t, "args": {"name": name}, "ph": "M"} for key, p, t, name in names]
        self.path.write_text(json.dumps(self.events + records))
        return self.path

    def __fspath__(self):
        return str(self.write())


def kernel_table(*kernels):
    """The cells of kernel_details.csv, header first, for kernels given as (name, start, end)."""
    table = [["Step Id", "Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)", "Wait Time(us)"]]
    for name, start, end in kernels:
        table.append(["1", name, "N/A", "N/A", micros(EPOCH + start) + "\t", micros(end - start), "0"])
    return table


def write_csv(path, table, *, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(table)
    return path


TAGS = {"R": 0, "S": 1, "E": 2, "U": 9}
FIRST_TICK, RAW_EPOCH = 7_000_000, 1_750_000_000_000_001_000


def record(tag, tick, *, task=5, stream=3, kind=11):
    """A 40-byte ts_track record, `tick` ticks after the device's start."""
    fields = struct.pack("<QHHB", FIRST_TICK + tick, stream, task, TAGS[tag])
    return (bytes([0, kind]).ljust(8, b"\0") + fields).ljust(40, b"\0")


def tagged(tags, first=0, **where):
    """One record for each letter; the n-th comes `first` + n ticks after the start."""
    return b"".join(record(tag, first + n, **where) for n, tag in enumerate(tags, 1))


def raw_folder(root, records, *, device=0, mhz="1000", slices=1, host_lead=0, cntvct_diff=0):
    """Write a device's raw folder under `root`. By default a tick is 1 ns, and tick 0 is at RAW_EPOCH."""
    folder, monotonic = root / f"device_{device}", 86_400_000_000_123
    (folder / "data").mkdir(parents=True)
    chip = {} if mhz is None else {"hwts_frequency": mhz}
    for name, text in {
        "info.json": json.dumps({"platform_version": "5", "CPU": [{"Frequency": 50}], "DeviceInfo": [chip]}),
        "dev_start.log": f"cntvct:{FIRST_TICK}\n",
        "host_start.log": f"[Host]\nclock_monotonic_raw:{monotonic + host_lead}\ncntvct_diff:{cntvct_diff}\n",
        "start_info": json.dumps({"collectionTimeBegin": str(RAW_EPOCH // 1000), "clockMonotonicRaw": str(monotonic)}),
    }.items():
        (folder / f"{name}.{device}").write_text(text)
    cuts = [len(records) * n // slices for n in range(slices + 1)]
    for n, (start, end) in enumerate(itertools.pairwise(cuts)):
        (folder / "data" / f"ts_track.data.{device}.slice_{n}").write_bytes(records[start:end])
    return root
