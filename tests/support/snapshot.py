"""Writes memory snapshots as PyTorch does, from a small caching allocator that also knows the right answers."""

import pickle
from contextlib import contextmanager

MB = 1 << 20
TORCH = "/venv/lib/python3.12/site-packages/torch/"
CALL = (TORCH + "nn/modules/module.py", 1790, "_call_impl")


class Allocator:
    """One device. Blocks are cut from the first free stretch that fits, and a segment is added when none does."""

    def __init__(self, device=0, *, segment=2 * MB, folder="/job/", shift=0):
        self.device, self.segment, self.folder, self.shift = device, segment, folder, shift
        self.segments, self.blocks, self.entries, self.marks = {}, {}, [], []
        self.stack, self.shared = [self.user("train.py", 90, "<module>")], {}
        self.time, self.next_address, self.peak, self.at_peak = 1_700_000_000_000_000, 1 << 40, 0, {}

    def user(self, file, line, function):
        return (self.folder + file, line + self.shift, function)

    @contextmanager
    def inside(self, *frames, thread=False):
        """Frames go from the outermost. Another `thread` has none of the caller's."""
        before = self.stack
        self.stack = ([] if thread else before) + list(frames)
        yield
        self.stack = before

    @contextmanager
    def annotated(self, name):
        for stage in ("START", "END"):
            self.time += 10
            self.marks.append({"stage": stage, "name": name, "device": self.device, "time_us": self.time})
            if stage == "START":
                yield

    def frames(self):
        keys = ("filename", "line", "name")
        return [self.shared.setdefault(frame, dict(zip(keys, frame, strict=True))) for frame in reversed(self.stack)]

    def note(self, action, size, **fields):
        self.time += 10
        entry = {"action": action, **fields, "size": size, "stream": 0, "time_us": self.time, "frames": self.frames()}
        self.entries.append(entry)

    def gaps(self, start):
        """The (address, size) of each free stretch in a segment."""
        at, end = start, start + self.segments[start]
        for address in [*sorted(address for address in self.blocks if start <= address < end), end]:
            if address > at:
                yield at, address - at
            at = address + self.blocks.get(address, {"size": 0})["size"]

    def alloc(self, requested, *frames):
        size = -(-requested // 512) * 512
        address = next((at for start in self.segments for at, free in self.gaps(start) if free >= size), None)
        with self.inside(*frames):
            if address is None:
                address, total = self.next_address, max(size, self.segment)
                self.segments[address] = total
                self.next_address += total
                self.note("segment_alloc", total, addr=address)
            self.note("alloc", requested, addr=address)
            self.blocks[address] = {"size": size, "requested_size": requested, "frames": self.frames()}
        if self.allocated() > self.peak:
            self.peak, self.at_peak = self.allocated(), self.cache()
        return address

    def free(self, *addresses):
        for address in addresses:
            requested = self.blocks.pop(address)["requested_size"]
            self.note("free_requested", requested, addr=address)
            self.note("free_completed", requested, addr=address)

    def empty_cache(self):
        for start, total in list(self.segments.items()):
            if list(self.gaps(start)) == [(start, total)]:
                self.note("segment_free", self.segments.pop(start), addr=start)

    def fail(self, requested, device_free, *frames):
        self.empty_cache()
        with self.inside(*frames):
            self.note("oom", requested, device_free=device_free)

    def allocated(self):
        return sum(block["requested_size"] for block in self.blocks.values())

    def cache(self):
        """The figures of the detail `cache`, as they are now."""
        free = [(size, size == total) for start, total in self.segments.items() for _, size in self.gaps(start)]
        return {
            "reserved_bytes": sum(self.segments.values()),
            "allocated_bytes": self.allocated(),
            "cached_bytes": sum(size for size, is_whole in free if is_whole),
            "fragmented_bytes": sum(size for size, is_whole in free if not is_whole),
            "rounding_bytes": sum(block["size"] for block in self.blocks.values()) - self.allocated(),
            "largest_free_bytes": max((size for size, _ in free), default=0),
        }

    def dumped_segments(self):
        for start, total in self.segments.items():
            used = [
                {"address": address, "state": "active_allocated", **block}
                for address, block in self.blocks.items()
                if start <= address < start + total
            ]
            free = [
                {"address": address, "size": size, "requested_size": 0, "state": "inactive", "frames": []}
                for address, size in self.gaps(start)
            ]
            blocks = sorted(used + free, key=lambda block: block["address"])
            yield {"device": self.device, "address": start, "total_size": total, "stream": 0, "blocks": blocks}


def snapshot(*allocators, skip=0, **more):
    """`skip` drops the first entries, as the allocator's ring does."""
    histories = [[] for _ in range(1 + max(allocator.device for allocator in allocators))]
    for allocator in allocators:
        histories[allocator.device] = allocator.entries[skip:]
    return {
        "segments": [segment for allocator in allocators for segment in allocator.dumped_segments()],
        "device_traces": histories,
        "external_annotations": allocators[0].marks,
        **more,
    }


def dump(path, *allocators, protocol=4, **options):
    path.write_bytes(pickle.dumps(snapshot(*allocators, **options), protocol))
    return path


class Training:
    """A model of equal layers, with Adam. Each kind of tensor has a size of its own."""

    WEIGHT, ACTIVATION, SCRATCH = 3 * MB, 5 * MB, MB

    def __init__(self, allocator=None, *, layers=4, logits=0, marks=True, checkpoints=False):
        self.memory = allocator or Allocator()
        self.layers, self.logits, self.marks, self.checkpoints, self.state = layers, logits, marks, checkpoints, []
        moving = [self.memory.user("train.py", 10, "build"), (TORCH + "nn/modules/module.py", 965, "_apply")]
        self.weights = [self.memory.alloc(self.WEIGHT, *moving) for _ in range(layers)]

    def in_layer(self):
        return [CALL, self.memory.user("model.py", 30, "forward"), CALL, self.memory.user("model.py", 12, "forward")]

    def forward(self):
        memory, saved = self.memory, []
        with memory.inside(memory.user("train.py", 20, "step")):
            saved.append(memory.alloc(1024, CALL, memory.user("model.py", 28, "forward")))
            for _ in range(self.layers):
                scratch = memory.alloc(self.SCRATCH, *self.in_layer(), (TORCH + "nn/functional.py", 5, "gelu"))
                saved.append(memory.alloc(self.ACTIVATION, *self.in_layer()))
                memory.free(scratch)
            saved.append(memory.alloc(self.logits // 2 or 2048, CALL, memory.user("model.py", 32, "forward")))
        if self.logits:
            loss = [memory.user("train.py", 21, "step"), (TORCH + "nn/functional.py", 3504, "cross_entropy")]
            saved.append(memory.alloc(self.logits, *loss))
        return saved

    def step(self, during=lambda: None):
        memory, saved, gradients = self.memory, self.forward(), []
        during()
        seed = memory.alloc(4, memory.user("train.py", 22, "step"), (TORCH + "autograd/__init__.py", 347, "backward"))
        with memory.inside(thread=True):
            for _ in range(self.layers):
                if self.checkpoints:
                    memory.free(memory.alloc(512, (TORCH + "utils/checkpoint.py", 9, "unpack_hook"), *self.in_layer()))
                scratch = memory.alloc(self.SCRATCH)
                gradients.append(memory.alloc(self.WEIGHT))
                memory.free(scratch, saved.pop())
        memory.free(seed, *saved)
        stepping = [memory.user("train.py", 23, "step"), (TORCH + "optim/optimizer.py", 533, "wrapper")]
        with memory.annotated("Optimizer.step#Adam.step" if self.marks else "other"), memory.inside(*stepping):
            making = (TORCH + "optim/adam.py", 180, "_init_group")
            self.state = self.state or [memory.alloc(self.WEIGHT, making) for _ in range(2 * self.layers)]
        memory.free(*gradients)

    def run(self, steps=4, during=lambda: None):
        for _ in range(steps):
            self.step(during)
        return self.memory
