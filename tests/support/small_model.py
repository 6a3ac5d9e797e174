"""A small training trace for the tests of the pages."""

from support.kineto import Trace

MS = 1_000_000
MARKUP = "</script><img src=x onerror=alert(1)><!--<script>/*SCRIPT*/"


def training(path, *, rank=None, head_ms=2, head="Head_0", op="aten::addmm", kernel="head_gemm"):
    """Four steps of two blocks, a head and an all-reduce, in which rank 0 waits 2 ms for the others."""
    trace = Trace(path, rank=rank, origin=MS)
    layers = [("Block_0", "aten::mm", "gemm", 3), ("Block_1", "aten::mm", "gemm", 4), (head, op, kernel, head_ms)]
    for step in range(4):
        start = step * 40 * MS
        trace.step(step, start, start + 40 * MS)
        trace.module("Net_0", start, start + 30 * MS)
        for number, (module, op_name, kernel_name, length) in enumerate(layers):
            at = start + (1 + 9 * number) * MS
            trace.module(module, at, at + MS)
            trace.op(op_name, at + 10, at + 900, shapes=[[8, 16 << number]])
            trace.kernel(kernel_name, at + MS, at + (1 + length) * MS + step * 1000, trace.launch(at + 20, at + 30))
        at = start + 31 * MS
        trace.kernel("ncclKernel_AllReduce", at + (2 * MS if rank else 50), at + 3 * MS + 50, trace.launch(at, at + 9))
    return trace.write()
