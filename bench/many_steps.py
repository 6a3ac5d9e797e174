"""Kineto traces of very many tiny steps, as a long capture of a small model gives."""

from functools import partial
from pathlib import Path

from harness import cached

STEPS = 1_000_000
STEP_US = 40
HOST = '{"ph":"X","pid":1,"tid":1,"cat":'


def write_steps(has_kernels: bool, path: Path) -> None:
    """Each step has one op, which may launch one kernel."""
    with path.open("w") as out:
        out.write('{"traceEvents":[')
        for step in range(STEPS):
            at, link = step * STEP_US, f'"args":{{"correlation":{step + 1}}}'
            out.write(
                f"{',' if step else ''}\n"
                f'{HOST}"user_annotation","name":"ProfilerStep#{step}","ts":{at},"dur":{STEP_US}}},'
                f'{HOST}"cpu_op","name":"aten::mm","ts":{at + 1},"dur":10}}'
            )
            if has_kernels:
                out.write(
                    f',{HOST}"cuda_runtime","name":"cudaLaunchKernel","ts":{at + 2},"dur":5,{link}}},'
                    f'{{"ph":"X","pid":0,"tid":7,"cat":"kernel","name":"gemm","ts":{at + 9},"dur":20,{link}}}'
                )
        out.write("\n]}\n")


def many_steps(has_kernels: bool) -> Path:
    return cached(f"many-steps-{'with-kernels' if has_kernels else 'on-host'}.json", partial(write_steps, has_kernels))
