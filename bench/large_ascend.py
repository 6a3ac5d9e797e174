"""Makes a large Ascend profiler database by repeating a one-step capture in time."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

OUTPUT = "ASCEND_PROFILER_OUTPUT"
DATABASE = "ascend_pytorch_profiler_0.db"

# What each repeat adds to a column. Both strides are above anything in a one-step capture.
SECOND, IDS = 10**9, 100_000
TIMES = {"startNs": SECOND, "endNs": SECOND}
STRIDES = {
    "TASK": TIMES | {"connectionId": IDS, "globalTaskId": IDS},
    "COMPUTE_TASK_INFO": {"globalTaskId": IDS},
    "COMMUNICATION_OP": TIMES | {"connectionId": IDS, "opId": IDS},
    "COMMUNICATION_TASK_INFO": {"globalTaskId": IDS, "opId": IDS},
    "CANN_API": TIMES | {"connectionId": IDS},
    "PYTORCH_API": TIMES | {"connectionId": IDS, "sequenceNumber": IDS},
    "CONNECTION_IDS": {"id": IDS, "connectionId": IDS},
    "MSTX_EVENTS": TIMES | {"rangeId": IDS, "connectionId": IDS},
    "STEP_TIME": TIMES | {"id": 1},
}


def repeat_table(database: sqlite3.Connection, table: str, repeats: int) -> None:
    strides = STRIDES[table]
    values = ", ".join(
        # A negative number means none, and stays.
        f"{name} + (CAST({name} AS INTEGER) >= 0) * :n * {strides[name]}" if name in strides else name
        for _, name, *_ in database.execute(f"PRAGMA table_info({table})")
    )
    database.execute(f"CREATE TEMP TABLE original AS SELECT * FROM {table}")
    database.executemany(f"INSERT INTO {table} SELECT {values} FROM original", ({"n": n} for n in range(1, repeats)))
    database.execute("DROP TABLE original")


def write_repeated(sample: Path, folder: Path, repeats: int) -> None:
    """Write rank 0's `*_ascend_pt` folder `sample`, repeated, into `folder`."""
    shutil.rmtree(folder, ignore_errors=True)
    rank = folder / sample.name
    (rank / OUTPUT).mkdir(parents=True)
    for name in ("profiler_info_0.json", f"{OUTPUT}/analysis.db", f"{OUTPUT}/{DATABASE}"):
        shutil.copyfile(sample / name, rank / name)
    with closing(sqlite3.connect(rank / OUTPUT / DATABASE)) as database, database:
        database.execute("PRAGMA journal_mode = OFF")
        for table in STRIDES:
            repeat_table(database, table, repeats)
