"""Builds Nsight Systems SQLite exports. Every interval is a start and an end, in nanoseconds.

    export = Export(tmp_path / "run.sqlite")
    export.range("forward", 0, 100)
    export.kernel("gemm", 60, 90, export.launch(20, 30))
    export.samples("SM Active", {0: 10, 100: 50, 200: 0})
    rows("layers", export)

As in a real export, a table exists only if it has rows. Methods return the row, a dict that may still be changed.
"""

import itertools
import json
import sqlite3
from contextlib import closing
from pathlib import Path

PID, MAIN, AUTOGRAD = 100, 100, 200
KERNEL, MEMCPY, MEMSET, GRAPH_TRACE, RUNTIME = (
    f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET", "GRAPH_TRACE", "RUNTIME")
)
NVTX = "NVTX_EVENTS"
PUSH_POP, START_END, MARK, THREAD_NAME, DOMAIN_CREATED = 59, 60, 34, 39, 75
FIRST_METRIC_TYPE = 1 << 48 | 1 << 32


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


class Export:
    def __init__(self, path):
        self.path = Path(path)
        self.tables = {}
        self.script = ""  # SQL that is run after the tables are filled
        self._strings, self._ids = {}, itertools.count(1)
        self.add("META_DATA_EXPORT", name="EXPORT_SCHEMA_VERSION", value="3.24.0")

    def add(self, table, **row):
        self.tables.setdefault(table, []).append(row)
        return row

    def string(self, value):
        if value not in self._strings:
            self._strings[value] = self.add("StringIds", id=1000 + len(self._strings), value=value)["id"]
        return self._strings[value]

    def range(self, name, start, end, *, tid=MAIN, pid=PID, kind=PUSH_POP, registered=False, **more):
        """`registered` puts the name behind textId. An `end` of None leaves the range open."""
        label = {"text": None, "textId": self.string(name)} if registered else {"text": name, "textId": None}
        return self.add(NVTX, start=start, end=end, eventType=kind, globalTid=global_id(pid, tid), **label, **more)

    def launch(self, start, end, name="cudaLaunchKernel_v7000", *, tid=MAIN, pid=PID, correlation=None, **more):
        """A runtime call. Returns its correlation id, to be given to the device events that it launched."""
        correlation = next(self._ids) if correlation is None else correlation
        call = {"globalTid": global_id(pid, tid), "correlationId": correlation, "nameId": self.string(name)}
        self.add(RUNTIME, start=start, end=end, **call, **more)
        return correlation

    def _work(self, table, start, end, launch, *, pid=PID, device=0, stream=7, **more):
        launch = next(self._ids) if launch is None else launch
        place = {"deviceId": device, "contextId": 1, "streamId": stream, "globalPid": global_id(pid)}
        return self.add(table, start=start, end=end, correlationId=launch, **place, **more)

    def kernel(self, name, start, end, launch=None, **more):
        names = {"demangledName": self.string(name), "shortName": self.string("kernel")}
        return self._work(KERNEL, start, end, launch, **names, **more)

    def copy(self, kind, start, end, launch=None, *, size=0, **more):
        """`kind` is CUPTI's number: 1 host to device, 2 device to host, 8 device to device."""
        return self._work(MEMCPY, start, end, launch, bytes=size, copyKind=kind, **more)

    def fill(self, start, end, launch=None, *, size=0, **more):
        return self._work(MEMSET, start, end, launch, value=0, bytes=size, **more)

    def graph(self, start, end, launch=None, **more):
        return self._work(GRAPH_TRACE, start, end, launch, graphId=1, graphExecId=2, **more)

    def gpu(self, number, name, cuda_device=None):
        return self.add("TARGET_INFO_GPU", id=number, name=name, cuDevice=cuda_device)

    def samples(self, name, values, *, gpu=0):
        """One series, {time: value}, in GPU_METRICS. Metric ids count from 0 on each GPU."""
        kind = FIRST_METRIC_TYPE + gpu
        number = sum(row["typeId"] == kind for row in self.tables.get("TARGET_INFO_GPU_METRICS", ()))
        self.add("TARGET_INFO_GPU_METRICS", typeId=kind, sourceId=kind, metricId=number, metricName=name)
        return [self.add("GPU_METRICS", timestamp=t, typeId=kind, metricId=number, value=v) for t, v in values.items()]

    def generic_samples(self, samples, *, gpu=0, source="GpuMetrics"):
        """All series of one source, {time: {name: value}}, as the JSON of GENERIC_EVENTS."""
        kind = FIRST_METRIC_TYPE + gpu + (0 if source == "GpuMetrics" else 1 << 33)
        self.add("GENERIC_EVENT_SOURCES", sourceId=kind, data=json.dumps({"Name": source, "TimeSource": "SessionNs"}))
        self.add("GENERIC_EVENT_TYPES", typeId=kind, sourceId=kind, data="{}")
        added = []
        for time, values in samples.items():
            data = json.dumps({name: str(value) for name, value in values.items()}, indent=4).replace("/", "\\/")
            added.append(self.add("GENERIC_EVENTS", rawTimestamp=time, timestamp=None, typeId=kind, data=data))
        return added

    def write(self, path=None, *, arrange=list):
        """Write the file. `arrange` takes each table's column names, and returns those to write, in order."""
        path = Path(path or self.path)
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = OFF")
            for table, rows in self.tables.items():
                columns = arrange(list(dict.fromkeys(name for row in rows for name in row)))
                database.execute(f"CREATE TABLE {table} ({', '.join(f'[{name}]' for name in columns)})")
                insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
                database.executemany(insert, ([row.get(name) for name in columns] for row in rows))
            database.commit()
            database.executescript(self.script)
        return path

    def __fspath__(self):
        return str(self.write())
