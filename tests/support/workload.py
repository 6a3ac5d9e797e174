"""Plays a host and one device stream into a trace, so that timelines are plausible. Times are in microseconds.

work = Workload(trace)
for _ in work.steps():
    work.kernel("gemm", 1000)
    work.pause(500)
"""

from contextlib import contextmanager

US = 1000
GEMM = "sm90_xmma_gemm_bf16bf16"


class Workload:
    def __init__(self, trace):
        self.trace, self.host_ns, self.device_ns = trace, US, US

    def call(self, name, start, end):
        self.trace.launch(start, end, name)

    def pause(self, length):
        self.host_ns += length * US

    @contextmanager
    def inside(self, add_span, name, **options):
        """`add_span` is a method of the trace, such as `op` or `module`."""
        start = self.host_ns
        yield
        add_span(name, start, self.host_ns, **options)

    def spend(self, add_span, name, length):
        with self.inside(add_span, name):
            self.pause(length)

    def kernel(self, name, length, *, op="aten::op", call="cudaLaunchKernel", after=0, **options):
        """The host takes 5 us. The device starts when it is free, and `after` that."""
        launch = self.trace.launch(self.host_ns + US, self.host_ns + 4 * US, call)
        self.spend(self.trace.op, op, 5)
        start = max(self.device_ns, self.host_ns) + after * US
        self.device_ns = start + length * US
        self.trace.kernel(name, start, self.device_ns, launch, **options)

    def wait(self):
        """The host waits for the device to drain."""
        with self.inside(self.trace.op, "aten::item"), self.inside(self.call, "cudaStreamSynchronize"):
            self.host_ns = max(self.host_ns, self.device_ns) + US

    def steps(self, count=3, name="ProfilerStep#{}"):
        for number in range(count):
            with self.inside(self.trace.range, name.format(number)):
                yield number
