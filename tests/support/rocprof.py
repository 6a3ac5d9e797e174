"""Builds one process's capture in each of AMD's formats. Every interval is a start and an end, in nanoseconds.

    capture = Capture()
    capture.marker("forward", 1000, 2000)
    capture.kernel("gemm", 1600, 1900, capture.call(1200, 1300))
    rows("layers", write_rocpd(tmp_path, capture))

The machine has two CPUs and two GPUs, and CPUs come first among its agents, as on a real one.
"""

import csv
import itertools
import json
import sqlite3
from contextlib import closing

HIP, HSA, MARKER, RCCL = "HIP_RUNTIME_API_EXT", "HSA_CORE_API", "MARKER_CORE_RANGE_API", "RCCL_API"
CPU, GPU0, GPU1 = 0, 2, 3
PRODUCT = "AMD Instinct MI300X"
SECRET = "hunter2"
AGENTS = [(0, "CPU", 0), (1, "CPU", 1), (GPU0, "GPU", 0), (GPU1, "GPU", 1)]
GPU_DETAILS = {"cu_count": 304, "gfx_target_version": 90402}
GRID, BLOCK = (1024, 6, 1), (256, 2, 1)


class Capture:
    def __init__(self, pid=100, **environment):
        self.pid, self.environment = pid, {"TOKEN": SECRET, **environment}
        self.calls, self.kernels, self.copies = [], [], []
        self._ids = itertools.count(1)

    def call(self, start, end, name="hipLaunchKernel", *, domain=HIP, tid=None, message=None):
        """Returns its correlation id, to be given to the device events that it launched."""
        row = {"start": start, "end": end, "name": name, "domain": domain, "tid": tid or self.pid, "message": message}
        self.calls.append(row | {"id": next(self._ids)})
        return self.calls[-1]["id"]

    def marker(self, text, start, end, *, call="roctxThreadRangeA", **more):
        return self.call(start, end, call, domain=MARKER, message=text, **more)

    def kernel(self, name, start, end, launch=None, *, agent=GPU0, stream=0, queue=1):
        launch = launch or next(self._ids)
        self.kernels.append(
            {"name": name, "start": start, "end": end, "id": launch, "agent": agent, "stream": stream, "queue": queue}
        )

    def copy(self, direction, start, end, launch, size, source, target):
        row = {"start": start, "end": end, "id": launch, "size": size, "source": source, "target": target}
        self.copies.append(row | {"name": f"MEMORY_COPY_{direction}"})

    def symbols(self):
        return {name: at + 1 for at, name in enumerate(dict.fromkeys(row["name"] for row in self.kernels))}


def save_tables(path, tables, script=""):
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA page_size = 1024; PRAGMA synchronous = OFF; BEGIN")
        for table, found in tables.items():
            columns = list(dict.fromkeys(column for row in found for column in row)) or ["id"]
            database.execute(f"CREATE TABLE [{table}] ({', '.join(f'[{column}]' for column in columns)})")
            values = ([row.get(column) for column in columns] for row in found)
            database.executemany(f"INSERT INTO [{table}] VALUES ({', '.join('?' * len(columns))})", values)
        database.executescript(script)
    return path


class Tables(dict):
    def add(self, table, **row):
        found = self.setdefault(table, [])
        found.append({"id": len(found) + 1} | row)
        return found[-1]["id"]

    def intern(self, table, **row):
        known = [each["id"] for each in self.get(table, []) if row.items() <= each.items()]
        return known[0] if known else self.add(table, **row)


def rocpd_run(capture, schema):
    """One run's tables, by their plain names. Ids of processes and threads differ from the system's on purpose."""
    run = Tables(string=[], region=[], kernel_dispatch=[], memory_copy=[])
    run.add("info_process", pid=capture.pid, command=SECRET, environment=json.dumps(capture.environment))
    for agent, kind, index in AGENTS:
        details = json.dumps(GPU_DETAILS if kind == "GPU" else {})
        run.add("info_agent", id=agent, type=kind, type_index=index, product_name=PRODUCT, extdata=details)
    symbols = capture.symbols()
    for name, at in symbols.items():
        run.add("info_kernel_symbol", id=at, kernel_name="mangled.kd", display_name=name, arch_vgpr_count=16)

    def record(table, row, category, place, **own):
        if schema == "3":
            category = run.intern("string", string=category)
        else:
            category = run.intern("info_category", name=category)
        details = json.dumps({"message": row["message"]} if row.get("message") else {})
        event = run.add("event", category_id=category, stack_id=row["id"], correlation_id=0, extdata=details)
        place = {"pid": 1, "tid": run.intern("info_thread", tid=row.get("tid", capture.pid))} | place
        times = {"start": row["start"], "end": row["end"]}
        if schema == "4.0":
            times = {f"{key}_id": run.add("timestamp", value=value) for key, value in times.items()}
        place = place if schema == "3" else {"track_id": run.intern("track", **place)}
        run.add(table, event_id=event, **times, **place, **own)

    for row in capture.calls:
        record("region", row, row["domain"], {}, name_id=run.intern("string", string=row["name"]))
    sizes = {f"grid_size_{axis}": size for axis, size in zip("xyz", GRID, strict=True)}
    sizes |= {f"workgroup_size_{axis}": size for axis, size in zip("xyz", BLOCK, strict=True)}
    for row in capture.kernels:
        place = {"agent_id": row["agent"], "stream_id": row["stream"], "queue_id": row["queue"]}
        record("kernel_dispatch", row, "KERNEL_DISPATCH", place, kernel_id=symbols[row["name"]], **sizes)
    for row in capture.copies:
        ends = {"src_agent_id": row["source"], "dst_agent_id": row["target"], "size": row["size"]}
        name = run.intern("string", string=row["name"])
        record("memory_copy", row, "MEMORY_COPY", {"stream_id": 0}, name_id=name, **ends)
    return run


def write_rocpd(folder, *captures, schema="3", share_tables=False):
    """`schema` is 3, 4.0 or 4.1. Several captures make a merged database."""
    tables, views = {}, {}
    for capture in captures:
        guid = f"0000{capture.pid:04x}-7a7a-7000-8000-00000000abcd"
        suffix = "" if share_tables else "_" + guid.replace("-", "_")
        for table, found in rocpd_run(capture, schema).items():
            tables.setdefault(f"rocpd_{table}{suffix}", []).extend(row | {"guid": guid} for row in found)
            if suffix:
                views[table] = f"CREATE VIEW rocpd_{table} AS SELECT * FROM rocpd_{table}{suffix};"
    return save_tables(folder / f"{captures[0].pid}_results.db", tables, "".join(views.values()))


def write_rpd(folder, *captures, schema=2):
    """rpd numbers GPUs as it numbers agents, and has no streams."""
    file = Tables(rocpd_op=[], rocpd_api=[])
    for session, capture in enumerate(captures):
        first, op_ids = session << 32, itertools.count((session << 32) + 1)
        for row in capture.calls:
            name = file.intern("rocpd_string", string="UserMarker" if row["message"] else row["name"])
            text = file.intern("rocpd_string" if schema == 2 else "rocpd_ustring", string=row["message"] or "")
            place = {"pid": capture.pid, "tid": row["tid"], "start": row["start"], "end": row["end"]}
            file.add("rocpd_api", id=first + row["id"], apiName_id=name, args_id=text, **place)
        for row in capture.kernels + capture.copies:
            is_copy = "size" in row
            kind = "Copy" + row["name"].removeprefix("MEMORY_COPY_").title().replace("_", "")
            op = file.add(
                "rocpd_op",
                id=next(op_ids),
                gpuId=max(row["source"], row["target"]) if is_copy else row["agent"],
                queueId=0,
                start=row["start"],
                end=row["end"],
                description_id=file.intern("rocpd_string", string="" if is_copy else row["name"]),
                opType_id=file.intern("rocpd_string", string=kind if is_copy else "KernelExecution"),
            )
            file.add("rocpd_api_ops", api_id=first + row["id"], op_id=op)
            if is_copy:
                file.add("rocpd_copyapi", api_ptr_id=first + row["id"], size=row["size"], kind=4)
    return save_tables(folder / "trace.rpd", file)


def json_process(capture):
    kinds = {"NONE": []}

    def record(row, kind, operation):
        operations = kinds.setdefault(kind, [])
        operations += [] if operation in operations else [operation]
        return {
            "kind": list(kinds).index(kind),
            "operation": operations.index(operation),
            "thread_id": row.get("tid", capture.pid),
            "correlation_id": {"internal": row["id"], "external": 0},
            "start_timestamp": row["start"],
            "end_timestamp": row["end"],
            "stream_id": {"handle": row.get("stream", 0)},
        }

    def handle(agent):
        return {"handle": 37000 + agent}

    records, symbols = {"kernel_dispatch": [], "memory_copy": []}, capture.symbols()
    for row in capture.kernels:
        details = {"agent_id": handle(row["agent"]), "queue_id": {"handle": row["queue"]}}
        details |= {"kernel_id": symbols[row["name"]], "grid_size": dict(zip("xyz", GRID, strict=True))}
        details |= {"workgroup_size": dict(zip("xyz", BLOCK, strict=True))}
        records["kernel_dispatch"].append(record(row, "KERNEL_DISPATCH", "COMPLETE") | {"dispatch_info": details})
    for row in capture.copies:
        ends = {"src_agent_id": handle(row["source"]), "dst_agent_id": handle(row["target"]), "bytes": row["size"]}
        records["memory_copy"].append(record(row, "MEMORY_COPY", row["name"]) | ends)
    for row in capture.calls:
        table = records.setdefault(row["domain"].split("_")[0].lower() + "_api", [])
        table.append(record(row, row["domain"], row["name"]))
    return {
        "metadata": {"pid": capture.pid, "command": [SECRET]},
        "agents": [
            {"id": handle(agent), "type": 1 + (kind == "GPU"), "gpu_index": index, "product_name": PRODUCT}
            | GPU_DETAILS
            for agent, kind, index in AGENTS
        ],
        "strings": {
            "buffer_records": [{"kind": kind, "operations": names} for kind, names in kinds.items()],
            "marker_api": [{"key": row["id"], "value": row["message"]} for row in capture.calls if row["message"]],
        },
        "kernel_symbols": [
            {"kernel_id": at, "kernel_name": "mangled.kd", "arch_vgpr_count": 16, "formatted_kernel_name": name}
            for name, at in symbols.items()
        ],
        "buffer_records": records,
    }


def write_json(folder, *captures, **layout):
    path = folder / f"{captures[0].pid}_results.json"
    path.write_text(json.dumps({"rocprofiler-sdk-tool": [json_process(capture) for capture in captures]}, **layout))
    return path


def write_csv(folder, capture, *, is_old=False, **dialect):
    """Returns the table of kernels. Old tables lack streams, and give an agent as a bare number."""
    tables = {"agent_info": []}

    def add(table, row, **cells):
        times = {"Correlation_Id": row["id"], "Start_Timestamp": row["start"], "End_Timestamp": row["end"]}
        tables.setdefault(f"{table}_trace", []).append(cells | times)

    def agent(number):
        return number if is_old else f"Agent {number}"

    for number, kind, _ in AGENTS:
        cells = {"Node_Id": number, "Logical_Node_Id": number, "Agent_Type": kind, "Cu_Count": 304, "Name": "gfx942"}
        tables["agent_info"].append(cells | {"Product_Name": PRODUCT})
    for row in capture.calls:
        cells = {"Function": row["message"] or row["name"], "Process_Id": capture.pid, "Thread_Id": row["tid"]}
        add(row["domain"].split("_")[0].lower() + "_api", row, Domain=row["domain"], **cells)
    for row in capture.kernels:
        cells = {"Agent_Id": agent(row["agent"]), "Queue_Id": row["queue"], "Kernel_Name": row["name"]}
        cells |= {} if is_old else {"Stream_Id": row["stream"]}
        cells |= {f"Grid_Size_{axis}": size for axis, size in zip("XYZ", GRID, strict=True)}
        cells |= {f"Workgroup_Size_{axis}": size for axis, size in zip("XYZ", BLOCK, strict=True)}
        add("kernel", row, Kind="KERNEL_DISPATCH", VGPR_Count=16, **cells)
    for row in capture.copies:
        cells = {"Source_Agent_Id": agent(row["source"]), "Destination_Agent_Id": agent(row["target"])}
        add("memory_copy", row, Kind="MEMORY_COPY", Direction=row["name"], **cells)
    for table, found in tables.items():
        with (folder / f"{capture.pid}_{table}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(found[0]), **{"quoting": csv.QUOTE_NONNUMERIC} | dialect)
            writer.writeheader()
            writer.writerows(found)
    return folder / f"{capture.pid}_kernel_trace.csv"


def training(pid=100, agent=GPU0, steps=4, **environment):
    """Steps of 1 ms. Each uploads a batch, runs one layer forward and backward, and waits for the loss."""
    capture, autograd = Capture(pid, **environment), pid + 1
    for step in range(steps):
        at, seq = 10**13 + pid + step * 1_000_000, step + 7

        def span(start, end, at=at):
            return at + start * 1000, at + end * 1000

        capture.marker(f"ProfilerStep#{step}", *span(0, 1000))
        upload = capture.call(*span(10, 20), "hipMemcpyAsync")
        capture.copy("HOST_TO_DEVICE", *span(25, 45), upload, 4096, CPU, agent)
        capture.marker("module:net.fc", *span(50, 150))
        capture.marker(f"aten::mm, seq = {seq}, op_id = 3, sizes = [[64, 10], [10, 8]]", *span(60, 140))
        capture.kernel('gemm<float, "N">(int, int)', *span(100, 400), capture.call(*span(70, 90)), agent=agent)
        capture.marker("an instant", *span(160, 160), call="roctxMarkA")
        capture.marker("autograd::engine::evaluate_function: MmBackward0", *span(200, 300), tid=autograd)
        capture.marker(f"MmBackward0, seq = {seq}", *span(210, 290), tid=autograd)
        capture.kernel("gemm_grad", *span(400, 800), capture.call(*span(220, 240), tid=autograd), agent=agent)
        capture.marker("aten::item", *span(320, 830))
        capture.call(*span(330, 820), "hipStreamSynchronize")
    return capture
