"""opledger.torch on real models, on the CPU."""

import copy
import resource
import sys
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils.checkpoint import checkpoint

from support.cli import rows
from support.package import opledger


class Model(nn.Module):
    def __init__(self, reentrant=False):
        super().__init__()
        self.reentrant, self.embed = reentrant, nn.Embedding(50, 16)
        layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 3)
        self.head = nn.Linear(16, 50)

    def forward(self, tokens):
        x = self.embed(tokens)
        for index, layer in enumerate(self.encoder.layers):
            x = checkpoint(layer, x, use_reentrant=self.reentrant) if index == 1 else layer(x)
        return self.head(x)


def train(model, steps, after_step=lambda: None):
    torch.manual_seed(0)
    optimizer = torch.optim.AdamW(model.parameters())
    for tokens in torch.randint(50, (steps, 4, 8)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()
        after_step()


def timed(table):
    return {(row["module"], row["phase"]) for row in table if row["host_ns"]}


def hooks():
    return len(nn.modules.module._global_forward_hooks) + len(nn.modules.module._global_forward_pre_hooks)


@pytest.mark.parametrize("reentrant", [False, True])
def test_each_phase_is_under_its_attribute_path(reentrant):
    model = Model(reentrant)
    with opledger.torch.profile(model) as p:
        train(model, 3, p.step)
    found = timed(p.layers())
    parts = [f"encoder.layers.{n}.{part}" for n in range(3) for part in ("self_attn", "linear1", "norm1")]
    assert found >= {(path, phase) for path in ["embed", "head", *parts] for phase in ("forward", "backward")}
    recomputed = {path for path, phase in found if phase == "recompute"}
    assert recomputed >= {"encoder.layers.1.self_attn", "encoder.layers.1.linear1"}
    assert all(path.startswith("encoder.layers.1") for path in recomputed)
    assert ("(optimizer)", "optimizer") in found
    assert [row["step"] for row in p.steps() if row["step"] is not None] == [0, 1, 2]
    assert "self_attn" in str(p.layers(limit="all"))


def test_skip_steps_and_a_kept_trace(tmp_path):
    model = Model()
    with opledger.torch.profile(model, tmp_path / "run.json.gz", skip=2, steps=2) as p:
        train(model, 6, p.step)
    assert [row["step"] for row in p.steps() if row["step"] is not None] == [2, 3]
    assert p.layers().rows == rows("layers", tmp_path / "run.json.gz")


def test_a_failed_save_keeps_the_older_file_and_still_answers(tmp_path, monkeypatch):
    def save_on_a_full_disk(*args):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            save_copy(*args)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    model, path, save_copy = Model(), tmp_path / "run.json", opledger.torch.save_copy
    path.write_text("older")
    monkeypatch.setattr(opledger.torch, "save_copy", save_on_a_full_disk)
    with pytest.raises(OSError, match="cannot be written"), opledger.torch.profile(model, path) as p:
        train(model, 1, p.step)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"run.json": "older"}
    assert ("head", "forward") in timed(p.layers())


def test_a_trace_replaces_a_trace_and_no_other_profile(tmp_path):
    model, path = Model(), tmp_path / "run.json.gz"
    for steps in (1, 2):
        with opledger.torch.profile(model, path) as p:
            train(model, steps, p.step)
    assert [row["step"] for row in rows("steps", path) if row["step"] is not None] == [0, 1]
    p.export("digest", tmp_path / "digest")
    with pytest.raises(opledger.InputError, match="never replaced"):
        opledger.torch.profile(model, tmp_path / "digest")


@pytest.fixture
def process_group():
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    yield
    torch.distributed.destroy_process_group()


def sharded(model):
    mesh = init_device_mesh("cpu", (1,))
    for module in (*model.encoder.layers, model):
        fully_shard(module, mesh=mesh)
    return model


@pytest.mark.parametrize("wrap", [nn.parallel.DistributedDataParallel, sharded])
def test_data_parallelism_adds_nothing_to_a_path(process_group, wrap):
    plain = Model()
    paths = {path or "Model" for path, _ in plain.named_modules()}
    model = wrap(plain)
    with opledger.torch.profile(model) as p:
        train(model, 2, p.step)
    found = timed(p.layers())
    assert found >= {("encoder.layers.0.linear1", "backward"), ("encoder.layers.1.linear1", "recompute")}
    assert {path for path, _ in found if not path.startswith("(")} <= paths


def test_asking_too_early_says_why():
    with opledger.torch.profile(Model(), skip=5) as p, pytest.raises(opledger.UsageError, match="has not ended"):
        p.layers()
    with pytest.raises(opledger.UsageError, match="nothing was recorded"):
        p.layers()


def test_results_do_not_change():
    plain = Model()
    labelled = copy.deepcopy(plain)
    train(plain, 2)
    tokens = torch.randint(50, (4, 8))
    with opledger.torch.profile(labelled) as p:
        train(labelled, 2, p.step)
        with torch.no_grad():
            inferred = labelled.eval()(tokens)
    assert all(torch.equal(a, b) for a, b in zip(plain.parameters(), labelled.parameters(), strict=True))
    with torch.no_grad():
        assert torch.equal(inferred, plain.eval()(tokens))
    assert "aten::_transformer_encoder_layer_fwd" in {row["op"] for row in p.ops()}  # the fused path is kept


def test_hooks_go_after_an_exception():
    model = Model()
    with pytest.raises(IndexError), opledger.torch.profile(model) as p:
        model(torch.tensor([[99]]))
    assert hooks() == 0
    assert ("embed", "forward") in timed(p.layers())


@pytest.mark.filterwarnings("ignore:Using `torch.compile")
def test_compiled_modules_keep_their_graph_and_are_one_row():
    model = nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.Linear(4, 4), nn.ReLU()))
    model[1] = torch.compile(model[1], backend="eager", fullgraph=True)
    with opledger.torch.profile(model, skip=1) as p:
        for _ in range(3):
            model(torch.ones(2, 4))
            p.step()
    assert {path for path, _ in timed(p.layers())} - {"Sequential", "(no module)"} == {"0", "1"}


class Interrupted(nn.Module):
    def forward(self, x):
        raise KeyboardInterrupt


@pytest.mark.parametrize("to", ["nvtx", "mstx"])
def test_vendor_ranges_pair_up_even_after_ctrl_c(to, monkeypatch):
    calls = []
    if to == "nvtx":
        monkeypatch.setattr(torch.cuda.nvtx, "range_push", calls.append)
        monkeypatch.setattr(torch.cuda.nvtx, "range_pop", lambda: calls.append("end"))
    else:
        mstx = SimpleNamespace(
            range_start=lambda name, stream, domain: calls.append(name), range_end=lambda _, domain: calls.append("end")
        )
        monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(npu=SimpleNamespace(mstx=mstx)))
    model = nn.Sequential(nn.ReLU(), Interrupted())
    with pytest.raises(KeyboardInterrupt), opledger.torch.label(model, to=to):
        nn.ReLU()(torch.ones(1))  # not part of the model
        model(torch.ones(1))
    assert calls == ["module:Sequential", "module:0", "end", "module:1", "end", "end"]
    assert hooks() == 0
