"""Writes the captures of JAX's profiler: an XSpace, the HLO that it embeds, and the viewer's JSON. Times are in ns."""

import gzip
import json
import struct

F32, BF16 = 11, 16


def varint(number):
    number, out = number % 2**64, bytearray()
    while number >= 128:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes(out) + bytes([number])


def message(*fields):
    """Each field is (number, value). A list of integers is packed."""
    out = b""
    for number, value in fields:
        if isinstance(value, list):
            value = b"".join(map(varint, value))
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            out += varint(number << 3 | 1) + struct.pack("<d", value)
        else:
            value = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(value)) + value
    return out


class Program:
    """An HLO module. Instructions run in the order in which they are added."""

    def __init__(self):
        self.computations, self.sequences, self.entry, self.last_id = [], [], [], 0

    def instruction(self, name, opcode, path="", shape=(8,), operands=(), calls=(), extra=(), into=None):
        self.last_id += 1
        fields = [(1, name), (2, opcode), (3, message((2, BF16), (3, list(shape)))), (7, message((2, path))), *extra]
        fields += [(35, self.last_id), (36, list(operands)), (38, list(calls))]
        (self.entry if into is None else into).append((self.last_id, message(*fields)))
        return self.last_id

    def computation(self, instructions):
        number = len(self.computations) + 1
        self.computations.append(message(*((2, each) for _, each in instructions), (5, number)))
        self.sequences.append(message((1, number), (2, message((1, [at for at, _ in instructions])))))
        return number

    def fusion(self, name, path, opcode="add", inner_path="", **options):
        inside = []
        self.instruction("inner", opcode, inner_path, into=inside)
        return self.instruction(name, "fusion", path, calls=[self.computation(inside)], **options)

    def gemm(self, name, path, m=8, n=8, k=8):
        operands = [self.instruction("p", "parameter", shape=shape) for shape in ((m, k), (k, n))]
        extra = [(28, "__cublas$gemm"), (43, '{"lhs_contracting_dimensions":["1"]}')]
        return self.instruction(name, "custom-call", path, (m, n), operands, extra=extra)

    def encode(self):
        entry = self.computation(self.entry)
        schedule = message(*((1, each) for each in self.sequences))
        return message((1, message(*((3, each) for each in self.computations), (6, entry), (7, schedule))))


class Plane:
    def __init__(self, name, **stats):
        self.name, self.stats, self.lines, self.types = name, stats, {}, {}

    def add(self, line, name, start, end, shared=None, **stats):
        """`shared` are the stats of all events of that name."""
        self.types[name] = shared or self.types.get(name, {})
        self.lines.setdefault(line, []).append((name, start, end, stats))

    def ordered(self, line):
        return sorted(self.lines[line], key=lambda event: (event[1], -event[2]))

    def encode(self):
        ids, type_ids = {}, {name: at for at, name in enumerate(self.types, 1)}

        def stats(number, values):
            for key, value in values.items():
                field = (7, ids.setdefault(value, len(ids) + 1)) if isinstance(value, str) else None
                field = field or ({float: 2, int: 4, bytes: 6}[type(value)], value)
                yield number, message((1, ids.setdefault(key, len(ids) + 1)), field)

        fields = [(2, self.name)]
        for at, line in enumerate(self.lines, 1):
            events = [
                (
                    4,
                    message(
                        (1, type_ids[name]), (2, round(start * 1000)), (3, round((end - start) * 1000)), *stats(4, own)
                    ),
                )
                for name, start, end, own in self.ordered(line)
            ]
            fields.append((3, message((1, at), (2, line), *events)))
        for name, at in type_ids.items():
            fields.append((4, message((1, at), (2, message((1, at), (2, name), *stats(5, self.types[name]))))))
        own = list(stats(6, self.stats))
        return message(*fields, *((5, message((1, at), (2, message((2, key))))) for key, at in ids.items()), *own)


class Space:
    def __init__(self, folder):
        self.path, self.planes, self.correlation = folder / "host.xplane.pb", [], 0
        self.programs, self.host = self.plane("/host:metadata"), self.plane("/host:CPU")

    def plane(self, name, **stats):
        self.planes.append(Plane(name, **stats))
        return self.planes[-1]

    def embed(self, program, name="jit_step", number=7):
        self.programs.types[f"{name}({number})"] = {"Hlo Proto": program.encode()}

    def launch(self, name, start, end, line="python"):
        self.correlation += 1
        self.host.add(line, name, start, end, correlation_id=self.correlation)
        return self.correlation

    def write(self):
        self.path.write_bytes(message(*((1, plane.encode()) for plane in self.planes)))
        return self.path

    def write_json(self):
        names, events = [], []
        for pid, plane in enumerate(self.planes[:0:-1], 1):
            names.append({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": plane.name}})
            for tid, line in enumerate(plane.lines, 1):
                names.append({"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": line}})
                for name, start, end, own in plane.ordered(line):
                    args = {key: str(value) for key, value in (plane.types[name] | own).items() if key[0] != "_"}
                    times = {"ts": start / 1000, "dur": (end - start) / 1000}
                    events.append({"ph": "X", "pid": pid, "tid": tid, **times, "name": name, "args": args})
        path = self.path.with_name("host.trace.json.gz")
        path.write_bytes(gzip.compress(json.dumps({"traceEvents": [*names, *events, {}]}).encode()))
        return path
