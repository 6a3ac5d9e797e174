"""Writes an .xplane.pb shaped like JAX's on an NVIDIA GPU without CUDA graphs: the same stats on each kernel, and about
four host events for it, as in a real capture of a Flax model."""

import struct
from pathlib import Path

OPS_PER_STEP, PROGRAM, KERNEL_PS = 500, 7, 20_000_000
Field = tuple[int, int | float | str | bytes]


def varint(number: int) -> bytes:
    out = bytearray()
    while number >= 128:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return bytes(out)


def message(*fields: Field) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts.append(varint(number << 3) + varint(value))
        elif isinstance(value, float):
            parts.append(varint(number << 3 | 1) + struct.pack("<d", value))
        else:
            content = value.encode() if isinstance(value, str) else value
            parts.append(varint(number << 3 | 2) + varint(len(content)) + content)
    return b"".join(parts)


class Plane:
    def __init__(self, number: int, name: str, line: str) -> None:
        self.head, self.line = message((1, number), (2, name)), bytearray(message((1, 14), (2, line)))
        self.event_ids: dict[str, int] = {}
        self.stat_ids: dict[str, int] = {}

    def stats(self, **values: int | float | str) -> bytes:
        def id_of(text: str) -> int:
            return self.stat_ids.setdefault(text, len(self.stat_ids) + 1)

        def field_of(value: int | float | str) -> Field:
            return (7, id_of(value)) if isinstance(value, str) else (3 if isinstance(value, int) else 2, value)

        return message(*((4, message((1, id_of(key)), field_of(value))) for key, value in values.items()))

    def add(self, name: str, start_ps: int, duration_ps: int, stats: bytes = b"") -> None:
        kind = self.event_ids.setdefault(name, len(self.event_ids) + 1)
        self.line += message((4, message((1, kind), (2, start_ps), (3, duration_ps)) + stats))

    def encode(self) -> bytes:
        tables = [
            (number, message((1, at), (2, message((1, at), (2, name)))))
            for number, ids in ((4, self.event_ids), (5, self.stat_ids))
            for name, at in ids.items()
        ]
        return message((1, self.head + message((3, bytes(self.line)), *tables)))


def write_large_xplane(path: Path, megabytes: int) -> None:
    gpu, host = Plane(0, "/device:GPU:0", "Stream #14(Compute)"), Plane(1, "/host:CPU", "python")
    of_ops = [
        gpu.stats(
            context_id="$$1",
            theoretical_occupancy_pct=100.0,
            occupancy_min_grid_size=264,
            occupancy_suggested_block_size=1024,
            kernel_details=f"regs:32 static_shared:0 dynamic_shared:0 grid:{op + 1},1,1 block:256,1,1 occ_pct:100",
            tf_op="XlaModule:",
            name=f"jit(step)/{'jvp(Model)' if op < 200 else 'transpose(jvp(Model))'}/block_{op % 24}/dense/add",
            hlo_op=f"fusion.{op}",
            unique_hlo_op_id=2**37 + op,
            hlo_module="jit_step",
            program_id=PROGRAM,
        )
        for op in range(OPS_PER_STEP)
    ]
    of_launches = host.stats(device_id=0, context_id="$$1")
    of_allocations = host.stats(
        allocator_name="GPU_0_bfc",
        bytes_reserved=2**36,
        bytes_allocated=2**30,
        bytes_available=2**36,
        fragmentation=0.0,
        peak_bytes_in_use=2**31,
        requested_bytes=2**22,
        allocation_bytes=2**22,
        addr=2**47,
        id=0,
        data_type=0,
        _src="bfc_allocator.cc",
    )
    step, step_ps = 0, (OPS_PER_STEP + 10) * KERNEL_PS
    while len(gpu.line) + len(host.line) < megabytes * 10**6:
        host.add("train", step * step_ps, step_ps, host.stats(_r=1, step_num=step))
        host.add("PjitFunction(step)", step * step_ps + 1000, step_ps - 2000)
        for op, stats in enumerate(of_ops):
            start_ps, number = step * step_ps + (op + 1) * KERNEL_PS, step * OPS_PER_STEP + op + 1
            ids = {"correlation_id": number, "scope_range_id": 2**48 + number}
            host.add(f"fusion.{op}", start_ps, 15_000_000)
            host.add(f"fusion_{op}", start_ps + 4_000_000, 9_000_000, host.stats(**ids) + of_launches)
            host.add("Wait for usage holds", start_ps + 16_000_000, 100_000)
            host.add("MemoryAllocation", start_ps + 17_000_000, 0, of_allocations)
            gpu.add(f"fusion_{op}", start_ps + KERNEL_PS, 18_000_000, gpu.stats(**ids) + stats)
        step += 1
    path.write_bytes(gpu.encode() + host.encode())
