"""Tapes of CUPTI's records, played through a stand-in for libcupti into the real module under `opledger record`."""

import json
import struct
from collections import defaultdict
from contextlib import contextmanager

from support.cli import run, shared
from support.programs import build

COPY, FILL, DRIVER_CALL, RUNTIME_CALL, DEVICE, KERNEL, PEER_COPY, EVENT, SYNC = 1, 2, 4, 5, 8, 10, 22, 36, 38
HOST_FOR_EVENT, STREAM_FOR_EVENT, HOST_FOR_STREAM, HOST_FOR_CONTEXT = 1, 2, 3, 4
NO_ID = 0xFFFFFFFF
US = 1000

# The sizes of records: in CUDA 13.0, and where they differ in 12.6.
SIZES = {COPY: 96, FILL: 88, DRIVER_CALL: 40, RUNTIME_CALL: 40, DEVICE: 184, KERNEL: 216, PEER_COPY: 96}
SIZES |= {EVENT: 56, SYNC: 56}
OLD_SIZES = SIZES | {COPY: 88, KERNEL: 208, EVENT: 24, SYNC: 40}

# The module's threads run to the end, and so keep their memory.
QUIET = {"ASAN_OPTIONS": "detect_leaks=0"}


def stand_in(version=130001):
    return build("stand_in_cupti.c", "-shared", "-fPIC", *(["-DBEFORE_12_5"] if version < 23 else []))


def player():
    return build("cuda_tape.c", "-rdynamic")


class Tape:
    """A made-up CUDA program. Its host's clock moves on with each call, and each stream runs its work in turn."""

    def __init__(self, version=130001):
        self.version, self.lines, self.names = version, [], {}
        self.thread, self.now, self.correlation, self.nodes = 0, 1_000_000_000, 0, 0
        self.free_from = defaultdict(int)
        self.events, self.recordings = {}, 0
        self.capturing = None
        self.work = []  # The name and duration of all that ran.

    def add(self, verb, text="", at=0):
        self.lines.append(f"{self.thread} {at} {verb} {text}")

    def start(self):
        self.add("start")
        return self

    def record(self, kind, *fields, name=None):
        """Each field is an offset, a format and values. One that an old release lacks is left out."""
        data = bytearray(256)
        for offset, layout, *values in ((0, "I", kind), *fields):
            struct.pack_into("<" + layout, data, offset, *values)
        size = (OLD_SIZES if self.version < 26 else SIZES)[kind]
        self.add("record", data[:size].hex() + (f" {name}" if name else ""))

    def device(self, name="NVIDIA H200", number=0, is_visible=True):
        fields = (16, "Q", 141 << 30), (44, "I", 132), (104, "III", 9, 0, number), (144, "B", is_visible)
        self.record(DEVICE, *fields, name=name)
        return self

    @contextmanager
    def range(self, name):
        self.now += US
        self.add("push", name, self.now)
        yield
        self.now += US
        self.add("pop", at=self.now)

    def call(self, name, until=0):
        domain = 1 if name.startswith("cu") and not name.startswith("cuda") else 2
        number = self.names.setdefault((domain, name), len(self.names) + 1)
        self.correlation += 1
        start, self.now = self.now + US, max(self.now + 5 * US, until)
        fields = (4, "IQQ", number, start, self.now), (28, "II", self.thread, self.correlation)
        self.record(DRIVER_CALL if domain == 1 else RUNTIME_CALL, *fields)

    def run(self, name, duration, stream, *, node=0, device=0, size=0, direction=0, memory=(3, 3), is_timed=True):
        """Work of the latest call. `name` is "copy", "peer", "fill" or a kernel's."""
        start = max(self.now + 5 * US, self.free_from[stream] + US)
        self.free_from[stream] = start + duration
        times, place = (16, "QQ", start * is_timed, (start + duration) * is_timed), (device, device + 1, stream)
        if is_timed:
            self.work.append((name, duration))
        if name == "peer":
            ids = (60, "I", self.correlation), (72, "Q", node)
            self.record(PEER_COPY, (4, "BBBxQ", 10, 3, 3, size), times, (32, "III", *place), *ids)
        elif name in ("copy", "fill"):
            ids = (32, "IIII", *place, self.correlation), (64, "Q", node)
            self.record(COPY if name == "copy" else FILL, (4, "BBBxQ", direction, *memory, size), times, *ids)
        else:
            shape = (6, "H", 32), (52, "8i", 70000, 2, 3, 128, 2, 1, 1024, 48)
            ids = (40, "III", *place), (92, "I", self.correlation), (144, "Q", node)
            self.record(KERNEL, times, *shape, *ids, name=name)

    def new_node(self, original=0):
        self.nodes += 1
        self.add("node", f"{self.nodes} 0", self.now - US)
        if original:
            self.add("node", f"{self.nodes} {original}", self.now - US)
        return self.nodes

    def launch(self, name, duration, stream=7, call=None, **details):
        calls = {"copy": "cudaMemcpyAsync_v3020", "peer": "cudaMemcpyPeerAsync_v4000", "fill": "cudaMemsetAsync_v3020"}
        self.call(call or calls.get(name, "cudaLaunchKernel_v7000"))
        if self.capturing is None:
            self.run(name, duration, stream, **details)
        else:
            self.capturing.append((self.new_node(), name, duration))

    @contextmanager
    def capture(self):
        self.capturing = []
        yield self.capturing
        self.capturing = None

    def copy_graph(self, graph):
        """As instantiating or cloning does."""
        self.now += 5 * US
        return [(self.new_node(node), name, duration) for node, name, duration in graph]

    def replay(self, graph, stream=7):
        self.call("cudaGraphLaunch_v10000")
        for node, name, duration in graph:
            self.run(name, duration, stream, node=node)

    def record_event(self, event, stream):
        self.call("cudaEventRecord_v3020")
        self.recordings += 1
        self.events[event] = self.recordings, self.free_from[stream]
        self.record(EVENT, (4, "IIII", self.correlation, 1, stream, event), (48, "Q", self.recordings))

    def sync(self, kind, stream=NO_ID, event=NO_ID):
        recording = self.events[event][0] if event in self.events else NO_ID
        self.record(SYNC, (4, "I", kind), (24, "IIIIQ", self.correlation, 1, stream, event, recording))

    def stream_waits(self, stream, event):
        self.call("cudaStreamWaitEvent_v3020")
        self.free_from[stream] = max(self.free_from[stream], self.events[event][1])
        self.sync(STREAM_FOR_EVENT, stream, event)

    def wait_for_event(self, event):
        self.call("cudaEventSynchronize_v3020", self.events[event][1] + 2 * US)
        self.sync(HOST_FOR_EVENT, event=event)

    def wait_for_stream(self, stream=7):
        self.call("cudaStreamSynchronize_v3020", self.free_from[stream] + 2 * US)
        self.sync(HOST_FOR_STREAM, stream)

    def wait_for_device(self):
        self.call("cudaDeviceSynchronize_v3020", max(self.free_from.values()) + 2 * US)
        self.sync(HOST_FOR_CONTEXT)

    def command(self, folder, *, is_loaded=True):
        """The program and its environment."""
        names = [f"0 0 name {domain} {number} {name}" for (domain, name), number in self.names.items()]
        threads = [f"{thread} 0 begin" for thread in {line.split()[0] for line in self.lines} - {"0"}]
        (folder / "script").write_text("\n".join([*names * is_loaded, *threads, *self.lines, ""]))
        env = {"OPLEDGER_CUPTI": str(stand_in(self.version)), "STAND_IN_LOG": str(folder / "log"), **QUIET}
        env["STAND_IN_VERSION"] = str(self.version)
        return [player(), folder / "script", *[stand_in(self.version)] * is_loaded], env

    def play(self, folder, *options, env=None, is_loaded=True, status=0):
        """The recording's path, and the finished `opledger record`."""
        command, usual = self.command(folder, is_loaded=is_loaded)
        path = folder / "run.opl"
        return path, run("record", *options, "-o", path, "--", *command, env=usual | (env or {}), status=status)


def calls_to_cupti(folder):
    """The stand-in's log: the pid, the function after "cupti", and two numbers."""
    log = folder / "log"
    lines = [line.split() for line in log.read_text().split("\n")[:-1]] if log.exists() else []
    return [(int(pid), name.removeprefix("cupti"), int(first), int(second)) for pid, name, first, second in lines]


def chunks_of(path):
    """The type, subject and payload of each chunk of one process's recording."""
    data, at = path.read_bytes(), 16
    while at < len(data):
        kind, length, subject = struct.unpack_from("<III", data, at + 4)
        yield kind, subject, data[at + 24 : at + 24 + length]
        at += 24 + length


def ranges_of(path):
    """The time, thread and text of each push in a recording of NVTX, and the same with None for each pop."""
    chunks = list(chunks_of(path))
    first_tick, last_tick, first_ns, last_ns = struct.unpack_from("<QQqq", [c[2] for c in chunks if c[0] == 1][-1])
    edges, threads = [], defaultdict(lambda: [0, 0])
    for _, serial, records in (chunk for chunk in chunks if chunk[0] == 3):
        thread, at = threads[serial], 0
        while at < len(records):
            rest, kind = divmod(struct.unpack_from("<I", records, at)[0], 32)
            payload = records[at + 4 : at + 4 + 4 * (1 if kind <= 5 else rest if kind >= 8 else 0)]
            at += 4 + len(payload)
            if kind == 8:
                thread[:] = struct.unpack_from("<Q4xI", payload)
            thread[0] += rest * (kind < 8)
            if kind in (6, 9):
                time = first_ns + (thread[0] - first_tick) * (last_ns - first_ns) // (last_tick - first_tick)
                edges.append((time, thread[1], payload.split(b"\0")[0].decode() if kind == 9 else None))
    return edges


def real_tape(name):
    """What CUPTI delivered on a GPU, with the ranges of the same run."""
    lines = [json.loads(line) for line in shared(f"traces/cupti/{name}.jsonl").read_text().splitlines()]
    tape = Tape(lines[0]["cupti_version"]).start()
    threads = defaultdict(lambda: len(threads))
    threads[lines[0]["process"]] = 0
    timed = [
        (*edge[:2], "pop" if edge[2] is None else "push", edge[2] or "")
        for edge in ranges_of(shared(f"traces/cupti/{name}.opl"))
    ]
    timed += [
        (one["at"], one["thread"], "node", f"{one['node']} {one['original']}") for one in lines if "callback" in one
    ]
    for time, thread, verb, text in sorted(timed, key=lambda line: line[0]):
        tape.thread = threads[thread]
        tape.add(verb, text, time)
    for one in (one for one in lines if "hex" in one):
        data, is_call = bytearray.fromhex(one["hex"]), one["kind"] in (DRIVER_CALL, RUNTIME_CALL)
        if is_call:
            tape.names[1 if one["kind"] == DRIVER_CALL else 2, one["name"]] = one["cbid"]
            tape.thread = threads[one["thread"]]
            struct.pack_into("<I", data, 28, tape.thread)
        tape.add("record", data.hex() + (f" {one['name']}" if "name" in one and not is_call else ""))
    return tape


def two_streams(version=130001, steps=3):
    """A graph, then steps in which one stream waits for another's event, while a decoy ends at almost the same time."""
    tape = Tape(version).device().start()
    with tape.capture() as graph, tape.range("decoder"):
        with tape.range("attention"), tape.range("aten::mm, seq = 1, sizes = [[64, 128], [128, 256]]"):
            tape.launch("gemm", 300 * US)
        with tape.range("mlp"):
            tape.launch("fill", 2 * US)
            tape.launch("_Z4spinILi200EEvv", 200 * US, call="cuLaunchKernelEx")
    with tape.range("instantiate"):
        graph = tape.copy_graph(graph)
    for _ in range(steps):
        with tape.range("step"):
            with tape.range("load"):
                tape.launch("copy", 100 * US, stream=14, size=8 << 20, direction=1, memory=(2, 3))
            with tape.range("encoder"):
                tape.launch("encode", 1000 * US, stream=14)
                tape.record_event(1, stream=14)
            with tape.range("decoy"):
                tape.launch("decoy", tape.free_from[14] - tape.now - 11 * US + 500, stream=15)
                tape.record_event(2, stream=15)
            tape.stream_waits(13, event=1)
            tape.replay(graph, stream=13)
            tape.wait_for_stream(13)
    return tape
