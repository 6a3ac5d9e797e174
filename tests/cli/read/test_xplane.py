"""The profiles of JAX and TensorFlow, on GPUs, TPUs and the CPU."""

import gzip
import random

import pytest

from support.cli import COMMANDS, anomalies, answer, layers, rows, run, select, shared, totals
from support.xplane import Program, Space

STREAM = "Stream #14(Compute)"
FORWARD, BACKWARD = "jit(step)/jvp(Model)/", "jit(step)/transpose(jvp(Model))/"


def ops_in_order(path):
    return [row["op"] for row in sorted(rows("kernels", "--raw", path), key=lambda row: row["start_ns"])]


PATHS = {
    FORWARD + "block_0/dense/dot_general": ("Model/block_0/dense", "forward"),
    BACKWARD + "block_0/transpose": ("Model/block_0", "backward"),
    BACKWARD + "a/jvp(Model)/a/checkpoint/rematted_computation/mlp/tanh": ("Model/a/mlp", "recompute"),
    BACKWARD + "b/jvp(Model)/b/checkpoint/mlp/mul": ("Model/b/mlp", "backward"),
    FORWARD + "while/body/layer/jit(relu)/max": ("Model/layer", "forward"),
    "jit(f)/vmap(Net)/body/bq,bk->qk/dot_general[precision=(a/b)]": ("Net/body", "forward"),
    "jit(step)/optimizer/add;" + BACKWARD + "head/mul": ("optimizer", "optimizer"),
    "gradient_tape/model/dense/MatMul:MatMul": ("model/dense", "backward"),
    "Adam/update/ResourceApplyAdam:ResourceApplyAdam": ("Adam/update", "optimizer"),
    "state['params']['w']": ("(no module)", "forward"),
    "jit(f)/" + "jvp(" * 5000 + "Deep" + ")" * 5000 + "/add": ("Deep", "forward"),
}


def test_a_path_gives_the_module_and_the_phase(tmp_path):
    space = Space(tmp_path)
    gpu = space.plane("/device:GPU:0")
    for at, path in enumerate(PATHS, 1):
        launch = space.launch("kernel", at * 100, at * 100 + 5)
        gpu.add(STREAM, "kernel", at * 100 + 10, at * 101 + 10, correlation_id=launch, tf_op=path)
    assert layers("device_ns", space.write()) == {owner: at for at, owner in enumerate(PATHS.values(), 1)}


def graph_capture(folder, program, kernels, steps=2):
    """Each step replays one graph, and then waits for its result."""
    space = Space(folder)
    space.embed(program)
    gpu = space.plane("/device:GPU:0", gpu_device_name="NVIDIA H200")
    for step in range(steps):
        now = 1_000_000 * (step + 1)
        space.host.add("python", "train", now, now + 1_000_000, step_num=step + 10, _r=1)
        space.host.add("python", "PjitFunction(step)", now + 1000, now + 300_000)
        space.host.add("python", "command_buffer::update", now + 2000, now + 9000)
        space.launch("nvjet", now + 3000, now + 4000)
        launch = space.launch("cuGraphLaunch (CudaGraph:4)", now + 280_000, now + 290_000)
        space.host.add("python", "np.asarray(jax.Array)", now + 310_000, now + 910_000)
        each = 600_000 // len(kernels)
        for at, name in enumerate(kernels):
            start = now + 300_000 + at * each
            gpu.add(STREAM, name, start, start + each, correlation_id=launch, hlo_op="command_buffer_1", program_id=7)
        gpu.add("Steps", str(step), now, now + 900_000)
    return space


def two_blocks():
    program = Program()
    program.fusion("add_fusion.1", FORWARD + "block_0/add")
    program.gemm("gemm.1", FORWARD + "block_0/dot_general", m=1024, n=2048, k=512)
    program.fusion("add_fusion.2", "", inner_path=FORWARD + "block_1/add")
    program.gemm("gemm.2", BACKWARD + "block_1/dot_general")
    program.gemm("gemm.3", BACKWARD + "block_0/dot_general")
    return program, ["add_fusion_1", "Memset 0", "nvjet", "add_fusion_1", "nvjet", "splitKreduce_kernel", "nvjet"]


def test_a_graphs_kernels_are_found_in_the_schedule(tmp_path):
    path = graph_capture(tmp_path, *two_blocks()).write()
    assert ops_in_order(path) == ["add_fusion.1", "gemm.1", "gemm.1", "add_fusion.2", "gemm.2", "gemm.2", "gemm.3"] * 2
    assert layers("events", path) == {
        ("Model/block_0", "forward"): 6,
        ("Model/block_1", "forward"): 2,
        ("Model/block_1", "backward"): 4,
        ("Model/block_0", "backward"): 2,
    }
    assert anomalies(path) == {"placed_by_schedule": 14}
    assert select("step events", "steps", path) == [(10, 7), (11, 7)]
    assert totals(rows("ops", path), "op", "calls")["gemm.1"] == 2
    assert totals(rows("roofline", path), "op", "flops")["gemm.1"] == 2 * (2 * 1024 * 2048 * 512)


def test_a_loop_in_a_graph_begins_again(tmp_path):
    program, body = Program(), []
    program.fusion("first", FORWARD + "while/body/layer/add", into=body)
    program.fusion("second", FORWARD + "while/body/layer/reduce_sum", "reduce", into=body)
    program.instruction("while", "while", calls=[program.computation(body)])
    program.fusion("last", FORWARD + "head/tanh", shape=(3,))
    kernels = ["first", "second"] * 3 + ["last"]
    assert ops_in_order(graph_capture(tmp_path, program, kernels, steps=1).write()) == kernels


def test_library_kernels_that_cannot_be_told_apart_are_not_guessed(tmp_path):
    program = Program()
    program.gemm("gemm.1", FORWARD + "a/dot_general")
    program.gemm("gemm.2", FORWARD + "b/dot_general")
    path = graph_capture(tmp_path, program, ["one", "two", "three"], steps=1).write()
    assert (ops_in_order(path), anomalies(path)) == (["(graph replay)"] * 3, {"not_in_schedule": 3})


def test_remedies_are_in_the_words_of_jax(tmp_path):
    path = graph_capture(tmp_path, *two_blocks(), steps=4).write()
    remedies = dict(select("finding remedy", "findings", path))
    assert "block_until_ready" in remedies["host_synchronisation"]
    assert "fusable_kernels" not in remedies and "torch" not in run("findings", path).stdout.lower().replace(
        str(path), ""
    )
    (halved,) = rows("whatif", "--speedup", "kind:compute=2", path)
    assert halved["saving_ns"] == pytest.approx(600_000 * 6 / 7 / 2, rel=0.1)


def test_a_tpus_work_is_its_ops_with_their_stated_costs(tmp_path):
    space = Space(tmp_path)
    tpu = space.plane("/device:TPU:0", peak_teraflops_per_second=100.0, peak_hbm_bw_gigabytes_per_second=1000.0)
    space.host.add("main", "train", 0, 1000, step_num=0)
    space.host.add("main", "train", 1000, 9000, step_num=1)
    space.host.add("main", "PjitFunction(step)", 100, 900)
    space.host.add("main", "TpuLoadedExecutable::Execute", 200, 800, _pt=5, _p=1)
    space.host.add("worker", "tpu::System::Execute", 1500, 1900, _ct=5, _c=1)
    space.host.add("worker", "DoEnqueueProgram", 1600, 1700, _pt=12, _p=2**63 + 1)
    tpu.add("XLA Modules", "jit_step(7)", 2000, 8000, _ct=12, _c=2**63 + 1)
    tpu.add("XLA Ops", "%while.1 = () while()", 2000, 5000)
    product = {"hlo_category": "convolution fusion", "flops": 10**8, "bytes_accessed": 1000}
    tpu.add("XLA Ops", "%fusion.1 = bf16[8] fusion()", 2000.4, 4000.4, product | {"tf_op": FORWARD + "up/dot_general:"})
    tpu.add("XLA Ops", "%all-reduce.2 = f32[8] all-reduce()", 5000, 6000, {"hlo_category": "all-reduce"})
    tpu.add("XLA Ops", "%copy-done = f32[8]{0:S(5)} copy-done()", 6000, 6500, {"hlo_category": "copy-done"})
    tpu.add("Async XLA Ops", "%copy-start = () copy-start()", 2000, 6500)
    path = space.write()
    assert select("op class device_ns", "kernels", "--by", "op,class", path) == [
        ("fusion.1", "matrix product", 2000),
        ("all-reduce.2", "communication", 1000),
        ("copy-done", "copy", 500),
    ]
    assert select("step events", "steps", path) == [(0, 3), (1, 0)]
    assert select("direction", "copies", path) == ["d2h"]
    assert select("op flops roof_share", "roofline", path) == [("fusion.1", 10**8, pytest.approx(0.5))]


def cpu_capture(folder):
    """Python runs ahead, so both runs start in the second step."""
    space, program = Space(folder), Program()
    program.fusion("fusion.1", FORWARD + "dense/add")
    space.embed(program)
    for step in range(2):
        space.host.add("python", "train", step * 1000, step * 9000 + 1000, step_num=step)
        space.host.add("python", "PjitFunction(step)", step * 1000 + 100, step * 1000 + 900)
        start = 3000 + step * 2000
        stats = {"hlo_op": "fusion.1", "hlo_module": "jit_step", "program_id": 7, "run_id": 50 - step}
        space.host.add("tf_XLAEigen/1", "fusion.1", start, start + 500 + step, **stats)
        space.host.add("tf_XLAEigen/1", "end: fusion.1", start + 400, start + 450)
    return space


def test_a_run_on_the_cpu_counts_in_the_step_that_asked_for_it(tmp_path):
    space = cpu_capture(tmp_path)
    for path in (space.write(), space.write_json()):
        assert select("step device_ns", "steps", path) == [(0, 500), (1, 501)]
        assert not anomalies(path)
    assert ".xplane.pb" in " ".join(answer("layers", path)["notes"])


def test_a_log_folder_is_one_capture_read_from_its_richer_file(tmp_path):
    folder = tmp_path / "plugins/profile/2026_01_01"
    folder.mkdir(parents=True)
    space = cpu_capture(folder)
    space.write(), space.write_json()
    assert layers("device_ns", tmp_path) == {("Model/dense", "forward"): 1001}
    assert layers("device_ns", *folder.iterdir()) == {("Model/dense", "forward"): 1001}


def test_tensorflows_ops_are_the_work_without_an_accelerator(tmp_path):
    space = Space(tmp_path)
    space.host.add("tf_Compute/1", "model/dense/MatMul:_MklMatMul", 100, 400)
    space.host.add("tf_Compute/1", "gradient_tape/model/dense/ReluGrad:ReluGrad", 500, 600)
    assert layers("device_ns", space.write()) == {("model/dense", "forward"): 300, ("model/dense", "backward"): 100}
    assert ops_in_order(space.path) == ["_MklMatMul", "ReluGrad"]


def test_a_packed_file_or_a_pipe_gives_the_same(tmp_path):
    path = graph_capture(tmp_path, *two_blocks()).write()
    assert rows("layers", "-", stdin=gzip.compress(path.read_bytes())) == rows("layers", path)


def test_a_cut_file_gives_its_whole_planes_or_one_line(tmp_path):
    space = graph_capture(tmp_path, *two_blocks())
    space.planes.append(space.planes.pop(1))
    whole = space.write().read_bytes()
    space.path.write_bytes(whole[:-20])
    assert select("events", "summary", space.path) == [14] and "cut_off" in anomalies(space.path)
    space.path.write_bytes(whole[:100])
    assert "cut off" in run("summary", space.path, status=1).stderr.splitlines()[-1]


def test_damage_never_unbalances_the_books(tmp_path):
    whole, choose = graph_capture(tmp_path, *two_blocks()).write().read_bytes(), random.Random(19)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[choose.randrange(len(whole))] = choose.randrange(256)
        done = run("summary", "--format", "csv", "-", stdin=damaged, status=None)
        assert done.returncode == 0 or (done.returncode == 1 and len(done.stderr.splitlines()) == 1)
        for row in rows("summary", "-", stdin=damaged) if not done.returncode else ():
            assert sum(row[f"{part}_ns"] for part in ("compute", "comm", "copy", "idle")) == row["span_ns"]


def test_every_command_answers_and_a_digest_keeps_the_answer(tmp_path):
    path = graph_capture(tmp_path, *two_blocks()).write()
    for command in (*COMMANDS, "whatif", "path", "roofline", "findings", "syncs"):
        run(command, path)
    run("digest", "-o", tmp_path / "run.opld", path)
    assert rows("roofline", tmp_path / "run.opld") == rows("roofline", path)
    run("export", "--to", "chrome", "-o", tmp_path / "run.json", path)
    assert layers("wall_ns", tmp_path / "run.json") == layers("wall_ns", path)


SAMPLES = {
    "mi300_jax06_conv.xplane.pb": (25 + 53, 3_586_493 + 889_028),
    "mi300_jax08_conv.xplane.pb": (235, 28_137_077),
    "rocm_jax_te_attention.xplane.pb": (150, 12_133_585),
    "h200_flax.xplane.pb": (501 + 48, 10_948_081 + 44_412),
    "h200_flax_no_graphs.xplane.pb": (501 + 48, 11_035_659 + 49_345),
    "tpu_v6e_offload.xplane.pb": (6013, 315_122_705_519),
    "cpu_flax_train.xplane.pb": (894, 15_332_157),
    "cpu_flax_train.trace.json.gz": (894, 15_332_157),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_captures_have_their_totals_and_launches(name):
    found = totals(rows("summary", shared(f"traces/xplane/{name}")), "", "events device_ns unlinked_ns")[()]
    events, device_ns = SAMPLES[name]
    assert found == (events, pytest.approx(device_ns, abs=events, rel=0), 0)


def test_a_real_graph_has_the_ops_of_its_twin_without_graphs():
    graph, twin = (shared(f"traces/xplane/h200_flax{kind}.xplane.pb") for kind in ("", "_no_graphs"))
    assert ops_in_order(graph) == ops_in_order(twin)
    ours, theirs = layers("device_ns", graph), layers("device_ns", twin)
    assert ours == pytest.approx(theirs, abs=0.01 * sum(theirs.values()))
    (replay, *_) = rows("whatif", graph)
    assert replay["before_ns"] and replay["replayed_ns"] == pytest.approx(replay["traced_ns"], rel=0.02)
