"""What a release answered about the stored files in tests/samples: baseline/answers/SAMPLE.json.

Each holds {question: [columns, row, row, ...]}. Sentences and advice are left out, since they may be improved.
"""

import json
import subprocess

from released import BASELINE, ROOT

SAMPLES = ROOT / "tests/samples"
FOLDER = BASELINE / "answers"
# The formats that opledger both writes and reads, less recordings, which only the recorder writes.
WRITERS = {
    "digest.opld": "digest ranks",
    "chrome.json.gz": "export --to chrome ranks/0.json",
    "tvm.json": "export --to tvm run.opl",
}
QUESTIONS = (
    "summary",
    "layers --by rank,step",
    "ops --by module,phase,shapes,kernel",
    "kernels --by module,phase",
    "kernels --raw",
    "steps",
    "idle --by module",
    "copies --by memory",
    "memory",
    "calls",
    "requests",
    "replays",
    "collectives",
    "ranks",
    "check",
)
WORDING = ("message", "explanation", "difference", "verdict")


def ask(program, question, sample):
    """The rows, or None if the program refuses."""
    done = subprocess.run([program, *question.split(), "--format", "json", sample], capture_output=True, timeout=120)
    return json.loads(done.stdout)["rows"] if done.returncode == 0 else None


def record(program, sample):
    """The text of the sample's file of answers, with a line for each row; empty if the program cannot read it."""
    parts = []
    for question in QUESTIONS:
        if rows := ask(program, question, sample):
            columns = [column for column in rows[0] if column not in WORDING]
            lines = [columns, *([row[column] for column in columns] for row in rows)]
            parts.append(f"{json.dumps(question)}: [\n" + ",\n".join(f"  {json.dumps(line)}" for line in lines) + "\n]")
    return "{\n" + ",\n".join(parts) + "\n}\n" if parts else ""


def released(name):
    """{question: rows}"""
    tables = json.loads((FOLDER / f"{name}.json").read_text())
    return {
        question: [dict(zip(columns, row, strict=True)) for row in rows]
        for question, (columns, *rows) in tables.items()
    }
