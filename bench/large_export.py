"""Makes Nsight Systems exports of any size, with 5 NVTX ranges for every 2 kernels."""

import sqlite3
from contextlib import closing
from pathlib import Path

from harness import cached

PROCESS = 1 << 48 | 100 << 24
MAIN, AUTOGRAD = PROCESS + 100, PROCESS + 200

# A unit is one layer's call, 20 us long: a forward kernel and a backward one, each with its launch and its ranges.
SCRIPT = f"""
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds SELECT n, 'void gemm_kernel<float, ' || n || '>(const float *, float *)' FROM units LIMIT 200;
INSERT INTO StringIds VALUES (1000, 'cudaLaunchKernel_v7000'), (1001, 'gemm_kernel');

CREATE TEMP VIEW launches AS
    SELECT n * 20000 + column1 AS at, column2 AS thread, 2 * n + column3 AS id
    FROM units CROSS JOIN (VALUES (3000, {MAIN}, 1), (13000, {AUTOGRAD}, 2));

CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
    SELECT at AS start, at + 2000 AS end, 0 AS eventClass, thread AS globalTid, id AS correlationId, 1000 AS nameId
    FROM launches;

CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS
    SELECT at + 4000 AS start, at + 7000 + id * 7919 % 5000 AS end, 0 AS deviceId, 1 AS contextId, 7 AS streamId,
           id AS correlationId, {PROCESS} AS globalPid, id % 200 AS demangledName, 1001 AS shortName
    FROM launches;

CREATE TABLE NVTX_EVENTS AS
    SELECT n * 20000 + column1 AS start, n * 20000 + column2 AS end, 59 AS eventType, column3 AS globalTid,
           printf(column4, CASE column1 WHEN 0 THEN n % 100 ELSE n END) AS text, NULL AS textId
    FROM units CROSS JOIN (VALUES
        (0, 9000, {MAIN}, 'layer%d'),
        (1000, 8000, {MAIN}, 'aten::linear, seq = %d'),
        (2000, 7000, {MAIN}, 'aten::addmm, seq = %d'),
        (11000, 19000, {AUTOGRAD}, 'autograd::engine::evaluate_function: AddmmBackward0'),
        (12000, 18000, {AUTOGRAD}, 'AddmmBackward0, seq = %d'));
"""


def write_export(path: Path, kernels: int) -> None:
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "CREATE TEMP TABLE units AS WITH RECURSIVE counted(n) AS"
            f" (SELECT 0 UNION ALL SELECT n + 1 FROM counted LIMIT {kernels // 2}) SELECT n FROM counted;{SCRIPT}"
        )


def large_export(kernels: int) -> Path:
    return cached(f"nsys-{kernels}-kernels.sqlite", lambda path: write_export(path, kernels))
