"""A Kineto trace of very many tiny steps, as a long capture of a small model gives."""

from pathlib import Path

from harness import cached

STEPS = 1_000_000
STEP_US = 40


def write_steps(path: Path) -> None:
    """Each step has one op, which launches one kernel."""
    host = '{"ph":"X","pid":1,"tid":1,"cat":'
    with path.open("w") as out:
        out.write('{"traceEvents":[')
        for step in range(STEPS):
            at, link = step * STEP_US, f'"args":{{"correlation":{step + 1}}}'
            out.write(
                f'{"," if step else ""}\n'
                f'{host}"user_annotation","name":"ProfilerStep#{step}","ts":{at},"dur":{STEP_US}}},'
                f'{host}"cpu_op","name":"aten::mm","ts":{at + 1},"dur":10}},'
                f'{host}"cuda_runtime","name":"cudaLaunchKernel","ts":{at + 2},"dur":5,{link}}},'
                f'{{"ph":"X","pid":0,"tid":7,"cat":"kernel","name":"gemm","ts":{at + 9},"dur":{20 + step % 7},{link}}}'
            )
        out.write("\n]}\n")


def many_steps() -> Path:
    return cached("many-steps.json", write_steps)
