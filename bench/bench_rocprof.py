"""`opledger layers` on rocprofv3's database, against an Nsight Systems export of the same work."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from harness import OPLEDGER, Bench, cached
from large_export import large_export

KERNELS = 250_000

# The tables have the columns of rocpd's schema 3, those that are not read too, since they make the rows longer. Each
# record also has a row in rocpd_event, and a marker's text is JSON there.
SCRIPT = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE rocpd_string_UUID (id INTEGER PRIMARY KEY, GUID, string);
INSERT INTO rocpd_string_UUID (id, string) VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'MARKER_CORE_RANGE_API'),
    (3, 'KERNEL_DISPATCH'), (4, 'hipLaunchKernel'), (5, 'roctxThreadRangeA'), (6, '');
CREATE TABLE rocpd_info_process_UUID (id INTEGER PRIMARY KEY, GUID, pid);
INSERT INTO rocpd_info_process_UUID (id, pid) VALUES (100, 100);
CREATE TABLE rocpd_info_agent_UUID (id INTEGER PRIMARY KEY, GUID, type, type_index, product_name);
INSERT INTO rocpd_info_agent_UUID (id, type, type_index, product_name) VALUES (2, 'GPU', 0, 'AMD Instinct MI300X');
CREATE TABLE rocpd_info_kernel_symbol_UUID (id INTEGER PRIMARY KEY, GUID, display_name);
INSERT INTO rocpd_info_kernel_symbol_UUID (id, display_name) SELECT id, value FROM StringIds;

CREATE TEMP VIEW calls AS SELECT rowid AS id, * FROM CUPTI_ACTIVITY_KIND_RUNTIME;
CREATE TEMP VIEW markers AS SELECT rowid + KERNELS AS id, * FROM NVTX_EVENTS;
CREATE TEMP VIEW kernels AS SELECT rowid + KERNELS * 7 / 2 AS id, * FROM CUPTI_ACTIVITY_KIND_KERNEL;

CREATE TABLE rocpd_event_UUID (id INTEGER PRIMARY KEY, GUID, category_id, stack_id, parent_stack_id DEFAULT 0,
    correlation_id DEFAULT 0, call_stack DEFAULT '{}', line_info DEFAULT '{}', extdata);
INSERT INTO rocpd_event_UUID (id, category_id, stack_id, extdata)
    SELECT id, 1, correlationId, '{}' FROM calls
    UNION ALL SELECT id, 2, id, json_object('message', text) FROM markers
    UNION ALL SELECT id, 3, correlationId, '{}' FROM kernels;

CREATE TABLE rocpd_region_UUID (id INTEGER PRIMARY KEY, GUID, nid DEFAULT 1, pid DEFAULT 100, tid, start, end, name_id,
    event_id, extdata DEFAULT '{}');
INSERT INTO rocpd_region_UUID (id, tid, start, end, name_id, event_id)
    SELECT id, globalTid % 1024, start, end, 4, id FROM calls
    UNION ALL SELECT id, globalTid % 1024, start, end, 5, id FROM markers;

CREATE TABLE rocpd_kernel_dispatch_UUID (id INTEGER PRIMARY KEY, GUID, nid DEFAULT 1, pid DEFAULT 100, tid DEFAULT 100,
    agent_id DEFAULT 2, kernel_id, dispatch_id, queue_id DEFAULT 1, stream_id DEFAULT 0, start, end,
    private_segment_size DEFAULT 0, group_segment_size DEFAULT 0, workgroup_size_x DEFAULT 256,
    workgroup_size_y DEFAULT 1, workgroup_size_z DEFAULT 1, grid_size_x DEFAULT 65536, grid_size_y DEFAULT 1,
    grid_size_z DEFAULT 1, region_name_id DEFAULT 6, event_id, extdata DEFAULT '{}');
INSERT INTO rocpd_kernel_dispatch_UUID (kernel_id, dispatch_id, start, end, event_id)
    SELECT demangledName, correlationId, start, end, id FROM kernels;
"""


def write_database(path: Path) -> None:
    guid = "0000ab12-7a7a-7000-8000-00000000abcd"
    script = SCRIPT.replace("UUID", guid.replace("-", "_")).replace("GUID", f"guid DEFAULT '{guid}'")
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.execute("ATTACH ? AS export", [str(large_export(KERNELS))])
        database.executescript(script.replace("KERNELS", str(KERNELS)))


def layers_of(path: Path) -> object:
    return json.loads(subprocess.check_output([OPLEDGER, "layers", "--format", "json", path]))["rows"]


def run(bench: Bench) -> None:
    export, database = large_export(KERNELS), cached(f"rocpd-{KERNELS}-kernels.db", write_database)
    if layers_of(database) != layers_of(export):
        raise SystemExit(f"{database} and {export} hold the same work, but give different layers")
    export_bytes, database_bytes = export.stat().st_size, database.stat().st_size
    nsight, rocpd = bench.compare(
        {
            f"Nsight export, {export_bytes / 1e6:.0f} MB": [OPLEDGER, "layers", export],
            f"rocpd, {database_bytes / 1e6:.0f} MB": [OPLEDGER, "layers", database],
        }
    )
    slowness = rocpd.seconds / nsight.seconds
    bench.under("Time a byte, rocpd over Nsight", slowness * export_bytes / database_bytes, 1)
    # rocpd has two rows for each of Nsight's.
    bench.under("Time for the same work, rocpd over Nsight", slowness, 2)
