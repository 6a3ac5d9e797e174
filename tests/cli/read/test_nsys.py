"""Nsight Systems exports and reports, on built fixtures."""

import json
import lzma
import os
import shlex
import sqlite3
import sys
from contextlib import closing

import pytest

from support import nsys
from support.cli import COMMANDS, anomalies, answer, layers, rows, run, select, totals
from support.nsys import AUTOGRAD, Export
from support.packing import pack

WRAPPER = "autograd::engine::evaluate_function: "


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path / "run.sqlite")


@pytest.fixture
def busy(export):
    """An export with something in every activity table."""
    export.gpu(0, "Test GPU", 0)
    export.range("forward", 0, 100)
    export.range("aten::mm, seq = 1", 5, 35)
    export.kernel("gemm", 100, 140, export.launch(10, 20))
    export.copy(1, 150, 160, export.launch(40, 50, "cudaMemcpyAsync_v3020"), size=4096)
    export.fill(170, 172, export.launch(60, 70, "cudaMemsetAsync_v3020"), size=64)
    export.graph(200, 300, export.launch(80, 90, "cudaGraphLaunch_v10000"))
    export.samples("SM Active", {0: 10, 100: 50, 300: 0})
    return export


def every_answer(*args, **options):
    return {command: rows(command, *args, **options) for command in (*COMMANDS, "metrics")}


def test_every_kind_of_device_work_is_charged(busy):
    columns = "rank device events device_ns span_ns compute_ns copy_ns idle_ns unlinked_ns device_name"
    assert select(columns, "summary", busy) == [(0, 0, 4, 152, 200, 140, 12, 48, 0, "Test GPU")]
    assert layers("device_ns", busy) == {("forward", "forward"): 152}
    assert totals(rows("ops", busy), "op", "device_ns") == {"aten::mm": 40, "(graph replay)": 100, "(no op)": 12}
    assert select("direction bytes", "copies", busy) == [("h2d", 4096), ("fill", 64)]


def test_kernels_go_by_their_full_name(export):
    export.kernel("void gemm<float>(float *)", 10, 30)
    export.kernel("ncclDevKernel_SendRecv(Args)", 30, 40)
    assert select("name kind", "kernels", export) == [
        ("void gemm<float>(float *)", "compute"),
        ("ncclDevKernel_SendRecv(Args)", "comm"),
    ]


def test_copy_kinds_become_directions(export):
    kinds = {"h2d": (1, 3, 11), "d2h": (2, 4, 12), "d2d": (5, 6, 7, 8, 13), "h2h": (9,), "peer": (10,)}
    kinds["unknown"] = (0, 99)
    for kind in (*range(14), 99):
        export.copy(kind, 10 + kind, 11 + kind, size=3**kind if kind < 99 else 2)
    sizes = {way: sum(3**kind if kind < 99 else 2 for kind in group) for way, group in kinds.items()}
    assert totals(rows("copies", export), "direction", "bytes") == sizes


def test_pageable_and_pinned_memory(export):
    export.copy(1, 10, 20, srcKind=0, dstKind=2)
    export.copy(1, 20, 30, srcKind=0, dstKind=2)
    export.copy(1, 30, 40, srcKind=1, dstKind=2)
    assert select("pageable_events pinned_events", "copies", export) == [(2, 1)]


def test_waits_are_not_device_work(export):
    export.kernel("gemm", 10, 20)
    export.add("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", start=0, end=500, deviceId=0, streamId=2**32 - 1, syncType=3)
    assert select("events span_ns", "summary", export) == [(1, 10)]


def test_driver_calls_launch_too(export):
    export.range("triton_poi_fused_add_0", 0, 30)
    export.kernel("triton_", 40, 50, export.launch(10, 20, "cuLaunchKernelEx", eventClass=1))
    assert select("op evidence", "kernels", "--raw", export) == [("triton_poi_fused_add_0", "correlation")]


def test_graph_nodes_share_one_launch(export):
    export.range("decode", 0, 30)
    launch = export.launch(10, 20, "cudaGraphLaunch_v10000")
    for node in range(3):
        export.kernel(f"node{node}", 40 + 10 * node, 50 + 10 * node, launch, graphNodeId=node)
    assert totals(rows("ops", "--by", "module", export), "op module", "events") == {("(graph replay)", "decode"): 3}


def test_whole_graphs_say_how_to_see_their_kernels(busy):
    assert any("--cuda-graph-trace=node" in message for message in select("message", "check", busy))


@pytest.mark.parametrize(
    ("table", "device_ns", "unlinked_ns"),
    [
        (nsys.KERNEL, 112, 0),
        (nsys.MEMCPY, 142, 0),
        (nsys.MEMSET, 150, 0),
        (nsys.GRAPH_TRACE, 52, 0),
        (nsys.RUNTIME, 152, 152),
        (nsys.NVTX, 152, 0),
        ("StringIds", 152, 0),
        ("TARGET_INFO_GPU", 152, 0),
        ("TARGET_INFO_GPU_METRICS", 152, 0),
        ("GPU_METRICS", 152, 0),
        ("META_DATA_EXPORT", 152, 0),
    ],
)
def test_any_table_may_be_missing(busy, table, device_ns, unlinked_ns):
    del busy.tables[table]
    [summary] = every_answer(busy.write())["summary"]
    assert (summary["device_ns"], summary["unlinked_ns"]) == (device_ns, unlinked_ns)


def test_ranges_alone_give_host_time(export):
    export.range("aten::add", 10, 40)
    assert select("device events host_ns", "summary", export) == [(None, 0, 30)]


def test_columns_may_move_and_rows_come_in_any_order(busy):
    expected = every_answer(busy.write())
    for table in busy.tables.values():
        table.reverse()
    assert every_answer(busy.write(arrange=lambda names: ["greenContextId", *reversed(names)])) == expected


def test_negative_times(export):
    export.range("early", -100, -10)
    export.kernel("gemm", -40, 20, export.launch(-90, -80))
    assert select("module start_ns end_ns", "kernels", "--raw", export) == [("early", -40, 20)]


def test_correlation_ids_are_per_process_and_ranks_go_by_pid(export):
    export.range("launcher", 0, 5, pid=50)
    for pid, name, duration in ((300, "second", 20), (200, "first", 10)):
        export.range(name, 0, 30, pid=pid)
        export.kernel("gemm", 40, 40 + duration, export.launch(10, 20, pid=pid, correlation=7), pid=pid)
    assert sorted(select("rank module device_ns", "kernels", "--raw", export)) == [(0, "first", 10), (1, "second", 20)]
    assert select("rank", "summary", export) == [0, 1]


def test_a_launch_in_another_process_is_no_launch(export):
    export.kernel("own", 30, 40, export.launch(10, 20, pid=200, correlation=7), pid=200)
    export.kernel("stray", 30, 50, 7, pid=300)
    assert select("rank unlinked_ns", "summary", export) == [(0, 0), (1, 20)]


def test_devices_map_through_each_process_own_numbering(export):
    for gpu, pid in ((0, 300), (1, 200)):
        export.gpu(gpu, f"GPU {gpu}", gpu)
        export.add("TARGET_INFO_CUDA_DEVICE", gpuId=gpu, cudaId=0, pid=pid)
        export.kernel("gemm", 10, 20, pid=pid, device=0)
    assert select("rank device device_name", "summary", export) == [(0, 1, "GPU 1"), (1, 0, "GPU 0")]


def test_devices_map_through_the_cuda_number_of_each_gpu(export):
    for gpu in range(4):
        export.gpu(gpu, f"GPU {gpu}", 3 - gpu)
    export.kernel("gemm", 10, 20, device=0)
    assert select("device device_name", "summary", export) == [(3, "GPU 3")]


def test_an_assumed_device_is_told(export):
    export.gpu(0, "GPU 0")
    export.gpu(1, "GPU 1")
    export.kernel("gemm", 10, 20, device=1)
    assert select("device device_name", "summary", export) == [(1, "GPU 1")]
    assert "device_assumed" in anomalies(export)


def test_names_in_place_and_behind_text_id(export):
    export.range("outer", 0, 50)
    export.range("inner", 5, 40, registered=True)
    export.kernel("gemm", 60, 70, export.launch(10, 20))
    assert layers("device_ns", export) == {("outer/inner", "forward"): 10}


@pytest.mark.parametrize("kind", [nsys.PUSH_POP, nsys.START_END, 70, 71])
def test_each_style_of_range_holds_launches(export, kind):
    export.range("work", 0, 50, kind=kind)
    export.kernel("gemm", 60, 70, export.launch(10, 20))
    assert layers("device_ns", export) == {("work", "forward"): 10}


def test_domains_marks_and_thread_names_are_not_ranges(export):
    export.range("TensorRT", 0, None, kind=nsys.DOMAIN_CREATED, domainId=1)
    export.range("main", 1, None, kind=nsys.THREAD_NAME)
    export.range("tick", 2, None, kind=nsys.MARK)
    export.range("conv1", 5, 50, domainId=1, registered=True)
    export.kernel("conv", 60, 70, export.launch(10, 20))
    assert layers("device_ns", export) == {("conv1", "forward"): 10}
    assert anomalies(export) == {}


def test_an_open_range_lasts_to_the_end(export):
    export.kernel("before", 10, 15, export.launch(1, 2))
    export.range("serve", 5, None)
    export.kernel("after", 600, 610, export.launch(500, 510))
    assert layers("device_ns", export) == {("(no module)", "forward"): 5, ("serve", "forward"): 10}
    assert anomalies(export) == {"open_range": 1}


@pytest.mark.parametrize(
    ("label", "op", "shapes"),
    [
        ("aten::addmm, seq = 7", "aten::addmm", None),
        ("aten::empty, op_id = 3", "aten::empty", None),
        ("FlashAttnFunc, seq = 7, op_id = 3", "FlashAttnFunc", None),
        ("record_param_comms", "record_param_comms", None),
        ("torch.distributed.ddp.reducer::copy_bucket", "torch.distributed.ddp.reducer::copy_bucket", None),
        ("aten::add, sizes = [[64, 10], [10]]", "aten::add", "[64, 10], [10]"),
        (
            "aten::add, seq = 7, op_id = 3, sizes = [[64, 10], [10]], input_op_ids = [(1,0), (2,0)]",
            "aten::add",
            "[64, 10], [10]",
        ),
        ("FSDP::pre_forward (blocks.1), op_id = 3", "(no op)", None),
        ("load, then decode", "(no op)", None),
    ],
)
def test_emit_nvtx_labels(export, label, op, shapes):
    export.range(label, 0, 50)
    export.kernel("gemm", 60, 70, export.launch(10, 20))
    assert totals(rows("ops", "--by", "shapes", export), "op shapes", "events") == {(op, shapes): 1}


def test_suffixes_do_not_split_rows(export):
    for call in range(3):
        export.range(f"block, op_id = {call}", 100 * call, 100 * call + 50)
        export.range(f"aten::mm, seq = {call}, op_id = {10 + call}", 100 * call + 5, 100 * call + 25)
    assert select("module op calls host_ns", "ops", "--by", "module", export) == [("block", "aten::mm", 3, 60)]


def test_backward_finds_the_last_forward_op_with_its_seq(export):
    export.range("embed", 0, 40)
    export.range("aten::view, seq = 5", 10, 20)
    export.range("head", 50, 90)
    export.range("aten::addmm, seq = 5", 60, 70)
    export.range(WRAPPER + "AddmmBackward0", 200, 300, tid=AUTOGRAD)
    export.range("AddmmBackward0, seq = 5", 210, 250, tid=AUTOGRAD)
    export.kernel("in_node", 400, 410, export.launch(220, 230, tid=AUTOGRAD))
    export.kernel("in_wrapper", 410, 420, export.launch(260, 270, tid=AUTOGRAD))
    found = select("module phase forward_op evidence", "kernels", "--raw", export)
    assert found == [("head", "backward", "aten::addmm", "sequence")] * 2


def test_autograd_thread_borrows_the_users_range(export):
    export.range("backward", 100, 200)
    export.kernel("during", 300, 310, export.launch(120, 130, tid=AUTOGRAD))
    export.kernel("after", 310, 320, export.launch(220, 230, tid=AUTOGRAD))
    during, after = select("module phase evidence", "kernels", "--raw", export)
    assert during == ("backward", "backward", "time")
    assert after[:2] == ("(no module)", "forward")


@pytest.mark.parametrize("where", [{"tid": 300}, {"pid": 300}], ids=["two threads", "another process"])
def test_ranges_are_not_borrowed_on_a_guess(export, where):
    if "tid" in where:
        export.range("backward", 100, 200)
    export.range("prefetch", 100, 200, **where)
    export.kernel("gemm", 300, 310, export.launch(120, 130, tid=AUTOGRAD))
    assert layers("device_ns", export) == {("(no module)", "forward"): 10}


@pytest.fixture
def batches(export):
    export.range("Epoch 1", 0, 1000)
    for batch in range(3):
        at = 10 + 100 * batch
        export.range(f"Batch {batch + 1}", at, at + 90)
        export.range("forward", at + 1, at + 50)
        export.kernel("gemm", at + 30, at + 40 + batch, export.launch(at + 10, at + 20))
    return export


def test_step_range_makes_steps(batches):
    option = ("--step-range", "Batch *")
    assert select("step host_ns device_ns", "steps", *option, batches) == [(0, 90, 10), (1, 90, 11), (2, 90, 12)]
    assert layers("device_ns", *option, batches) == {("forward", "forward"): 33}


def test_summary_suggests_a_step_range_until_one_is_given(batches):
    assert any("--step-range 'Batch *'" in note for note in answer("summary", batches)["notes"])
    assert not any("--step-range" in note for note in answer("summary", "--step-range", "Batch *", batches)["notes"])


def test_a_single_numbered_range_is_not_suggested(export):
    export.range("Batch 1", 0, 50)
    export.kernel("gemm", 60, 70, export.launch(10, 20))
    assert not any("Batch" in note for note in answer("summary", export)["notes"])


def test_views_are_not_run(busy):
    busy.script = f"ALTER TABLE {nsys.KERNEL} RENAME TO kept; CREATE VIEW {nsys.KERNEL} AS SELECT * FROM kept"
    assert select("device_ns", "summary", busy) == [112]


def test_triggers_are_not_run(busy):
    busy.script = f"CREATE TRIGGER wipe AFTER UPDATE ON {nsys.KERNEL} BEGIN DELETE FROM {nsys.MEMCPY}; END"
    path = busy.write()
    before = path.read_bytes()
    assert select("device_ns", "summary", path) == [152]
    assert path.read_bytes() == before


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize("mode", [0o755, 0o555], ids=["writable", "read-only"])
def test_nothing_is_written_beside_the_database(busy, tmp_path, journal, mode):
    busy.script = f"PRAGMA journal_mode = {journal}"
    path = busy.write()
    path.chmod(mode & 0o666)
    tmp_path.chmod(mode)
    before = (path.read_bytes(), tmp_path.stat().st_mtime_ns)
    try:
        assert every_answer(path)["summary"][0]["device_ns"] == 152
    finally:
        tmp_path.chmod(0o755)
    assert (path.read_bytes(), tmp_path.stat().st_mtime_ns) == before
    assert list(tmp_path.iterdir()) == [path]


def test_an_unread_write_ahead_log_is_told(busy):
    busy.script = "PRAGMA journal_mode = WAL"
    path = busy.write()
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript(f"DELETE FROM {nsys.MEMCPY}")
        assert "pending_log" in anomalies(path)


def test_file_names_are_not_uris(busy, tmp_path):
    assert select("device_ns", "summary", busy.write(tmp_path / "run?mode=rw#1 %41")) == [152]


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".xz"])
def test_compressed_databases(busy, tmp_path, suffix):
    del busy.tables[nsys.GRAPH_TRACE]  # its notice in `check` names the file
    path, packed, scratch = busy.write(), tmp_path / f"run.sqlite{suffix}", tmp_path / "scratch"
    packed.write_bytes(lzma.compress(path.read_bytes()) if suffix == ".xz" else pack(path.read_bytes(), suffix))
    scratch.mkdir()
    assert every_answer(packed, env={"TMPDIR": str(scratch)}) == every_answer(path)
    assert not list(scratch.iterdir())


def test_a_piped_database(busy):
    assert select("device_ns", "summary", "-", stdin=busy.write().read_bytes()) == [152]


def spoil(path, table):
    """Overwrite the first page of a table."""
    with closing(sqlite3.connect(path)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,))
        [(size,)] = database.execute("PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    return path


DAMAGE = {
    "cut in the header": lambda data: data[:60],
    "cut at a page": lambda data: data[:8192],
    "last byte cut": lambda data: data[:-1],
    "zeroed header": lambda data: bytes(100) + data[100:],
    "bad page size": lambda data: data[:16] + b"\x00\x03" + data[18:],
    "bad list of tables": lambda data: data[:100] + b"\xff" * 3996 + data[4096:],
    "cut gzip": lambda data: pack(data, ".gz")[:300],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_broken_database_is_an_error(busy, damage):
    path = busy.write()
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    done = run("summary", path, status=1)
    assert path.name in done.stderr and not done.stdout


def test_a_corrupt_table_is_named(busy):
    done = run("summary", spoil(busy.write(), nsys.KERNEL), status=1)
    assert nsys.KERNEL in done.stderr and "again" in done.stderr


def test_metric_tables_are_read_only_by_metrics(busy):
    path = spoil(busy.write(), "GPU_METRICS")
    assert layers("device_ns", path) == {("forward", "forward"): 152}
    assert "GPU_METRICS" in run("metrics", path, status=1).stderr


def test_another_kind_of_database_is_refused(export):
    export.tables = {"customers": [{"name": "Ada"}]}
    assert export.path.name in run("summary", export, status=1).stderr


@pytest.mark.parametrize(
    ("change", "code", "device_ns"),
    [
        ({"start": None}, "skipped_event", 10),
        ({"end": "soon"}, "skipped_event", 10),
        ({"start": b"\x00\xff"}, "skipped_event", 10),
        ({"end": 90}, "negative_duration", 10),
        ({"start": 2**63 - 2, "end": 2**63 - 1}, "time_out_of_range", 10),
        ({"start": 0, "end": 0}, "zero_time_event", 10),
        ({"demangledName": 1, "shortName": 2}, "missing_name", 30),
        ({"correlationId": None}, "no_launch", 30),
    ],
    ids=str,
)
def test_a_damaged_row_is_counted_and_the_rest_read(export, change, code, device_ns):
    export.kernel("good", 50, 60, export.launch(10, 20))
    export.kernel("bad", 100, 120, export.launch(30, 40)).update(change)
    assert select("device_ns", "summary", export) == [device_ns]
    assert anomalies(export) == {code: 1}


def test_a_name_that_is_not_utf8_is_repaired(export):
    export.kernel(b"gemm\xff", 10, 20)
    assert select("name", "kernels", export) == ["gemm\ufffd"]
    assert anomalies(export)["invalid_utf8"] == 1


@pytest.mark.parametrize("output", ["table", "json", "csv"])
def test_private_tables_never_reach_an_output(busy, output):
    busy.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="private-host")
    busy.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value="SETTING=private-value")
    busy.add("META_DATA_CAPTURE", name="PROCESS_0:COMMAND", value="/home/private-user/train.py")
    busy.add("META_DATA_EXPORT", name="EXPORT_USER", value="private-user")
    busy.add("PROCESSES", globalPid=nsys.global_id(nsys.PID), pid=nsys.PID, name="private-program")
    busy.add("ProcessStreams", globalPid=nsys.global_id(nsys.PID), contentId=busy.string("private-log"))
    path = busy.write()
    for command in (*COMMANDS, "metrics", "kernels --raw", "copies --raw", "metrics --raw"):
        done = run(*command.split(), "--format", output, path)
        assert "private-" not in done.stdout + done.stderr, command


class Reports:
    """A report, and a stand-in for nsys that logs its arguments and copies a prepared export."""

    def __init__(self, root, export):
        self.root, self.export, self.log = root, export, root / "calls"
        self.folder, self.cache, self.program = root / "captures", root / "cache", root / "bin" / "nsys"
        self.folder.mkdir()
        self.program.parent.mkdir()
        self.path = self.folder / "run.nsys-rep"
        self.path.write_bytes(b"NVIDIA Tegra Profiler Report\n" + bytes(200))
        self.env = {"PATH": str(self.program.parent), "OPLEDGER_CACHE": str(self.cache)}
        self.log.touch()
        self.install(f"shutil.copy({str(export.write())!r}, sys.argv[-2])")

    def install(self, action):
        self.program.write_text(
            f"#!{sys.executable}\nimport json, shutil, sys\nprint('Processing events')\n"
            f"with open({str(self.log)!r}, 'a') as log: print(json.dumps(sys.argv[1:]), file=log)\n{action}\n"
        )
        self.program.chmod(0o755)

    def calls(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def device_ns(self, path=None, **env):
        return select("device_ns", "summary", path or self.path, env=self.env | env)


@pytest.fixture
def reports(tmp_path, busy):
    return Reports(tmp_path, busy)


def test_a_report_is_exported_into_the_cache(reports):
    assert reports.device_ns() == [152]
    [(*options, output, source)] = reports.calls()
    assert options == ["export", "-t", "sqlite", "-f", "true", "-o"]
    assert os.path.dirname(output) == str(reports.cache) and os.path.samefile(source, reports.path)
    assert list(reports.folder.iterdir()) == [reports.path]


def test_an_export_is_reused_until_the_report_changes(reports):
    assert reports.device_ns() == [152]
    reports.export.kernel("extra", 400, 408)
    reports.export.write()
    assert (reports.device_ns(), len(reports.calls())) == ([152], 1)
    reports.path.write_bytes(reports.path.read_bytes() + b"more")
    assert (reports.device_ns(), len(reports.calls())) == ([160], 2)
    assert len(list(reports.cache.iterdir())) == 1


def test_a_report_name_reaches_nsys_as_one_word(reports):
    path = reports.path.rename(reports.folder / "my run's $HOME; *.nsys-rep")
    assert reports.device_ns(path) == [152]
    assert reports.calls()[0][-1] == str(path.resolve())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("OPLEDGER_CACHE XDG_CACHE_HOME HOME", "OPLEDGER_CACHE"),
        ("XDG_CACHE_HOME HOME", "XDG_CACHE_HOME/opledger"),
        ("HOME", "HOME/.cache/opledger"),
    ],
)
def test_the_cache_folder(reports, given, expected):
    env = {"OPLEDGER_CACHE": "", "XDG_CACHE_HOME": ""} | {name: str(reports.root / name) for name in given.split()}
    assert reports.device_ns(**env) == [152]
    assert len(list((reports.root / expected).glob("*.sqlite"))) == 1


def test_without_nsys_the_command_is_printed(reports):
    reports.program.unlink()
    path = reports.path.rename(reports.folder / "my run.nsys-rep")
    told = run("summary", path, status=1, env=reports.env).stderr
    words = shlex.split(told[told.rindex("nsys export") :])
    assert words == ["nsys", "export", "-t", "sqlite", "-o", str(path.with_suffix(".sqlite")), str(path)]


def test_a_failed_export_is_told_and_not_kept(reports):
    reports.install("open(sys.argv[-2], 'w').write('half'); sys.exit('report is too new')")
    assert "report is too new" in run("summary", reports.path, status=1, env=reports.env).stderr
    assert not list(reports.cache.iterdir())


def test_in_a_folder_an_export_stands_for_its_report(reports):
    reports.export.write(reports.folder / "run.sqlite")
    assert reports.device_ns(reports.folder) == [152]
    assert reports.calls() == []


def test_in_a_folder_a_lone_report_is_exported(reports):
    reports.export.kernel("extra", 400, 408)
    reports.export.write(reports.folder / "other.sqlite")
    assert reports.device_ns(reports.folder) == [160, 152]
    assert len(reports.calls()) == 1
