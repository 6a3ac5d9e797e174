"""Ascend's profiler output, on built files: databases, trace_view.json and kernel_details.csv."""

import gzip

import pytest

from support.ascend import (
    AUTOGRAD,
    EPOCH,
    MAIN,
    Database,
    TraceView,
    kernel_table,
    rank_folder,
    raw_folder,
    tagged,
    write_csv,
)
from support.cli import COMMANDS, anomalies, answer, layers, rows, run, select, totals

DATABASE, VIEW, CSV = "ascend_pytorch_profiler.db", "trace_view.json", "kernel_details.csv"
KERNELS = [("MatMul", 0, 1500), ("Add; fused, twice", 2000, 2250), ("hcom_allReduce__7_0_1", 2100, 4000)]


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / DATABASE)


@pytest.fixture(params=["schema 1.0", "schema 1.2", "trace view"])
def profile(request, tmp_path):
    """Each form that links device work to PyTorch's ops."""
    if request.param == "trace view":
        return TraceView(tmp_path / VIEW)
    return Database(tmp_path / DATABASE, schema=f"{request.param[-3:]}.0")


def launched(profile, op, at, **where):
    """An op of 10 ns, and the CANN call that follows on the queue's thread."""
    return profile.launch(at + 12, at + 15, op=profile.op(op, at, at + 10, **where))


def train(profile):
    profile.step(7, 0, 900)
    profile.module("Linear_0", 10, 100)
    forward = profile.op("aten::addmm", 20, 90, seq=4)
    profile.kernel("MatMul", 1000, 1100, launched(profile, "aclnnAddmm", 30))
    profile.backward("AddmmBackward0", 200, 300, forward)
    profile.kernel("MatMulGrad", 1100, 1300, launched(profile, "aclnnMm", 210, tid=AUTOGRAD))
    profile.collective("hcom_allReduce_", 1250, 1600, launched(profile, "HcclAllreduce", 400))
    profile.copy(1650, 1700, launched(profile, "aten::copy_", 500))
    return profile


def test_each_piece_of_work_is_counted_once(profile):
    train(profile)
    for name in ("EVENT_WAIT", "EVENT_RECORD", "PROFILING_ENABLE", "Notify Wait", "Write Value"):
        profile.task(name, 900, 2000)
    columns = "events device_ns compute_ns comm_ns copy_ns idle_ns unlinked_ns"
    assert select(columns, "summary", profile) == [(4, 700, 300, 300, 50, 1050, 0)]
    assert select("name kind", "kernels", profile)[0] == ("hcom_allReduce_", "comm")
    assert anomalies(profile) == {}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_answers(profile, command):
    assert run(command, train(profile)).stdout


def test_events_keep_exact_times_and_their_ops(profile):
    forward, backward, *_ = rows("kernels", "--raw", train(profile))
    assert (forward["start_ns"], forward["end_ns"]) == (EPOCH + 1000, EPOCH + 1100)
    assert (forward["op"], forward["op_start_ns"], forward["op_end_ns"]) == ("aclnnAddmm", EPOCH + 30, EPOCH + 40)
    assert (backward["op"], backward["forward_op"]) == ("aclnnMm", "aten::addmm")
    assert (backward["forward_op_start_ns"], backward["evidence"]) == (EPOCH + 20, "arrow")


def test_modules_come_from_frames_and_nothing_is_dropped(profile):
    assert layers("device_ns", train(profile)) == {
        ("Linear_0", "forward"): 100,
        ("Linear_0", "backward"): 200,
        ("(no module)", "forward"): 400,
    }


def test_steps(profile):
    assert select("step host_ns events", "steps", train(profile)) == [(7, 900, 4)]


def test_the_task_queue_is_neither_an_op_nor_a_backward_pair(profile):
    before = rows("layers", train(profile)), rows("ops", profile)
    profile.queue(32, 41)
    assert (rows("layers", profile), rows("ops", profile)) == before


@pytest.mark.parametrize(("call", "in_runtime_queue"), [(50, False), (250, True)])
def test_a_late_cann_call_is_the_runtime_queue(profile, call, in_runtime_queue):
    profile.kernel("first", 100, 200, launched(profile, "aclnnAbs", 0))
    profile.kernel("second", 300, 400, profile.launch(call, call + 5, op=profile.op("aclnnNeg", 20, 30)))
    ((cause, detail, idle_ns),) = select("cause detail idle_ns", "idle", profile)
    assert (cause, detail == "runtime queue", idle_ns) == ("queued", in_runtime_queue, 100)


def test_a_copy_without_an_op_has_a_wait_but_no_launch(profile):
    profile.kernel("Abs", 100, 200, launched(profile, "aclnnAbs", 0))
    profile.copy(300, 340, profile.launch(230, 240, "aclrtMemcpyAsync"))
    assert select("wait_ns device_ns module", "copies", "--raw", profile) == [(70, 40, "(no launch)")]
    assert select("unlinked_ns", "summary", profile) == [40]


def test_module_statistic_has_a_row_for_each_ordered_list_of_kernels(profile):
    profile.module("Conv2d_0", 0, 500)
    for n, (kernels, ns) in enumerate([("Cast Conv", 10), ("Cast Conv", 20), ("Conv Cast", 5)], 1):
        op = profile.op("Conv2D", 100 * n, 100 * n + 50)
        for k, name in enumerate(kernels.split()):
            start = 1000 * n + 100 * k
            profile.kernel(name, start, start + ns, profile.launch(100 * n + 60 + k, 100 * n + 61 + k, op=op))
    columns = "module phase op kernels calls device_ns mean_device_ns"
    assert select(columns, "ops", "--by", "module,phase,kernels", profile) == [
        ("Conv2d_0", "forward", "Conv2D", "Cast, Conv", 2, 60, 30),
        ("Conv2d_0", "forward", "Conv2D", "Conv, Cast", 1, 10, 10),
    ]


def test_module_statistic_works_for_other_vendors(trace):
    trace.module("Linear_0", 0, 100)
    trace.op("aten::addmm", 10, 90)
    trace.kernel("gemm", 100, 130, trace.launch(20, 30))
    trace.kernel("bias", 130, 135, trace.launch(40, 50))
    found = select("module kernels calls device_ns", "ops", "--by", "module,phase,kernels", trace)
    assert found == [("Linear_0", "gemm, bias", 1, 35)]


def test_shapes(profile):
    profile.kernel("Add", 50, 60, launched(profile, "add", 0, shapes="32,9216;\r\n4096", types="float;\r\nfloat"))
    assert select("shapes", "ops", "--by", "shapes", profile) == ["float32[32, 9216], float32[4096]"]


def test_shapes_and_types_in_each_other_s_columns(database):
    database.kernel("Add", 50, 60, launched(database, "add", 0, types="32,9216;\r\n4096", shapes="float;\r\nfloat"))
    assert select("shapes", "ops", "--by", "shapes", database) == ["float32[32, 9216], float32[4096]"]


def test_columns_are_found_by_name(database):
    before = rows("layers", train(database))
    for table in database.tables.values():
        table[:] = [{"depth": 3} | dict(reversed(row.items())) for row in table]
    assert rows("layers", database) == before


def test_a_mixed_core_kernel_is_its_inner_task(database):
    launch = launched(database, "aclnnAttention", 0)
    database.task("MIX_AIV", 100, 200, launch)
    database.kernel("Attention", 102, 198, launch, context=0)
    assert select("name events device_ns", "kernels", database) == [("Attention", 1, 96)]


def test_schedule_tasks_are_device_events(database):
    database.schedule("allreduceAicpuKernel", 100, 160, launched(database, "HcclAllreduce", 0))
    assert select("name kind op", "kernels", "--raw", database) == [("allreduceAicpuKernel", "comm", "HcclAllreduce")]


@pytest.mark.parametrize(
    ("operation", "direction"),
    [(0, "h2h"), (1, "h2d"), (2, "d2h"), (3, "d2d"), (5, "d2d"), (6, "h2d"), (7, "d2h"), (65535, "unknown")],
)
def test_memcpy_info_gives_size_and_direction(database, operation, direction):
    database.copy(100, 200, launched(database, "aten::copy_", 0), size=4000, operation=operation)
    assert select("direction events bytes gb_per_s", "copies", database) == [(direction, 1, 4000, 40)]


def test_mstx_modules_come_before_frames_and_other_domains(database):
    train(database)
    database.mstx("Net", 5, 150)
    database.mstx("Linear", 12, 95)
    database.mstx("64-matmul", 25, 50, domain="mfu_flops")
    found = layers("device_ns", database)
    assert (found["Net/Linear", "forward"], found["Net/Linear", "backward"]) == (100, 200)


def test_a_stand_alone_database_is_linked_through_cann_calls(tmp_path):
    database = Database(tmp_path / "msprof_20260101.db", schema="1.2.0")
    database.mstx("decode", 0, 50, domain="default")
    database.kernel("MatMul", 100, 200, database.launch(10, 20, tid=MAIN))
    database.kernel("Add", 300, 340, database.launch(250, 260, tid=MAIN))
    assert layers("device_ns", database) == {("decode", "forward"): 100, ("(no module)", "forward"): 40}
    idle = select("cause idle_ns", "idle", database)
    assert ({cause for cause, _ in idle}, sum(ns for _, ns in idle)) == ({"host"}, 100)


@pytest.mark.parametrize(
    ("table", "column", "value"),
    [
        ("TASK", "startNs", None),
        ("TASK", "endNs", 5),
        ("TASK", "startNs", "soon"),
        ("PYTORCH_API", "startNs", "soon"),
        ("PYTORCH_API", "endNs", "9" * 30),
    ],
)
def test_a_row_with_a_damaged_time_is_reported_and_the_rest_read(database, table, column, value):
    train(database).tables[table][0][column] = value
    assert ("MatMulGrad", 200) in select("name device_ns", "kernels", database)
    assert anomalies(database)


@pytest.mark.parametrize("value", [None, -7, 2**62, "text"])
@pytest.mark.parametrize(
    "cell", ["COMPUTE_TASK_INFO.name", "TASK.connectionId", "CONNECTION_IDS.id", "PYTORCH_API.name", "CANN_API.name"]
)
def test_an_id_that_leads_nowhere_loses_no_device_time(database, cell, value):
    table, column = cell.split(".")
    train(database).tables[table][0][column] = value
    assert select("events device_ns", "summary", database) == [(4, 700)]


def test_a_missing_column_is_reported(database):
    for row in train(database).tables["TASK"]:
        del row["endNs"]
    assert anomalies(database)["skipped_event"] == 3


def test_a_compressed_trace_view(tmp_path):
    plain = train(TraceView(tmp_path / VIEW)).write()
    packed = tmp_path / "renamed.json.gz"
    packed.write_bytes(gzip.compress(plain.read_bytes()))
    assert rows("layers", packed) == rows("layers", plain)


def write_forms(output, first=0):
    """One rank's forms from the `first` richest on, each with a single event that tells which it is."""
    raw = output.parent / "PROF_000001_20260101_x"
    raw_folder(raw, tagged("RSE"))
    for form in [Database(output / DATABASE), TraceView(output / VIEW)][first:]:
        form.kernel(form.path.name, 100, 200, launched(form, "aclnnAbs", 0))
        form.write()
    if first <= 2:
        alone = Database(raw / "msprof_20260101.db")
        alone.kernel("msprof", 100, 200, alone.launch(0, 10))
        alone.write()
    if first <= 3:
        write_csv(output / CSV, kernel_table((CSV, 100, 200)))


@pytest.mark.parametrize(("first", "name"), list(enumerate([DATABASE, VIEW, "msprof", CSV, None])))
def test_only_the_richest_form_of_a_rank_is_read(tmp_path, first, name):
    output = rank_folder(tmp_path, 3)
    write_forms(output, first)
    for path in (tmp_path, output.parent):
        assert select("rank events", "summary", path) == [(3, 1)]
        assert [row["name"] for row in rows("kernels", path) if row["kind"] != "copy"] == ([name] if name else [])


def test_each_rank_has_its_own_richest_form(tmp_path):
    write_forms(rank_folder(tmp_path, 0), 3)
    write_forms(rank_folder(tmp_path, 1))
    assert select("rank events", "summary", tmp_path) == [(0, 1), (1, 1)]
    assert select("name", "kernels", "--rank", 0, tmp_path) == [CSV]


def test_a_poorer_form_is_read_when_named(tmp_path):
    output = rank_folder(tmp_path, 3)
    write_forms(output)
    assert select("name", "kernels", output / CSV) == [CSV]
    assert select("rank", "summary", output / CSV) == [3]


def test_the_database_s_own_rank_comes_first(tmp_path):
    assert select("rank", "summary", train(Database(rank_folder(tmp_path, 3) / DATABASE, rank=5))) == [5]


def decimal_commas(table):
    return [[cell.replace(".", ",") for cell in row] for row in table]


SAVED = {
    "as exported": (list, {}),
    "LF": (list, {"lineterminator": "\n"}),
    "BOM": (list, {"encoding": "utf-8-sig"}),
    "tabs": (list, {"delimiter": "\t"}),
    "all quoted": (list, {"quoting": 1}),
    "semicolons and decimal commas": (decimal_commas, {"delimiter": ";"}),
    "quoted decimal commas": (decimal_commas, {}),
    "title row": (lambda table: [["Kernels, run 2", *[""] * 6], *table], {"delimiter": ";", "encoding": "utf-8-sig"}),
    "empty rows": (lambda table: [[], table[0], [""] * 7, *table[1:], [], [""] * 7], {}),
    "columns moved": (lambda table: [row[::-1] for row in table], {}),
}


@pytest.mark.parametrize("way", SAVED)
def test_kernel_details_as_spreadsheets_save_it(tmp_path, way):
    change, dialect = SAVED[way]
    path = write_csv(tmp_path / CSV, change(kernel_table(*KERNELS)), **dialect)
    assert select("compute_ns comm_ns idle_ns", "summary", path) == [(1750, 1750, 500)]
    found = totals(rows("kernels", path), "name", "device_ns")
    assert found == {"hcom_allReduce_": 1900, "MatMul": 1500, "Add; fused, twice": 250}
    assert not {"rounded_times"} & set(anomalies(path))


def test_decimal_commas_beside_start_times_that_stayed_text(tmp_path):
    table = kernel_table(*KERNELS)
    duration = table[0].index("Duration(us)")
    for row in table[1:]:
        row[duration] = f"{float(row[duration]):.3f}".replace(".", ",")
    found = totals(rows("kernels", write_csv(tmp_path / CSV, table, delimiter=";")), "name", "device_ns")
    assert found == {"hcom_allReduce_": 1900, "MatMul": 1500, "Add; fused, twice": 250}


@pytest.mark.parametrize("start", ["1.75E+15", "1750000000000000"])
def test_rounded_start_times_are_reported_and_durations_kept(tmp_path, start):
    table = kernel_table(*KERNELS)
    for row in table[1:]:
        row[4] = start
    path = write_csv(tmp_path / CSV, table)
    assert select("events device_ns", "summary", path) == [(3, 3650)]
    assert "rounded_times" in anomalies(path)


@pytest.mark.parametrize("row", [["1", "Cut"], ["1", "Bad", "N/A", "N/A", "soon", "1", "0"]])
def test_a_damaged_csv_row_is_told_and_the_rest_read(tmp_path, row):
    table = kernel_table(*KERNELS)
    table.insert(2, row)
    found = answer("summary", write_csv(tmp_path / CSV, table))
    assert found["rows"][0]["events"] == 3
    assert len(found["notes"]) > len(answer("summary", write_csv(tmp_path / CSV, kernel_table(*KERNELS)))["notes"])
