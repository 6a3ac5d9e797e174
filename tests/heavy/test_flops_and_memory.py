"""FLOPs and memory peaks of models recorded here, against PyTorch's own counts."""

import json

import pytest
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.profiler import ProfilerActivity, profile
from torch.utils.flop_counter import FlopCounterMode

from support.cli import rows, select, totals


class Attention(nn.Module):
    def __init__(self, backend):
        super().__init__()
        self.backend, self.project = backend, nn.Linear(32, 96)

    def forward(self, tokens):
        query, key, value = self.project(tokens).unflatten(2, (3, 4, 8)).permute(2, 0, 3, 1, 4)
        with sdpa_kernel(self.backend):
            return nn.functional.scaled_dot_product_attention(query, key[:, :, :6], value[:, :, :6])


def mlp():
    return nn.Sequential(nn.Linear(24, 40), nn.ReLU(), nn.Linear(40, 16, bias=False), nn.GELU(), nn.Linear(16, 3))


MODELS = {
    "mlp": (mlp, (8, 24)),
    "mlp on sequences": (mlp, (2, 5, 24)),
    "convolution": (lambda: nn.Conv2d(3, 8, 3), (2, 3, 16, 16)),
    "stride and padding": (lambda: nn.Conv2d(3, 8, (3, 5), stride=(2, 3), padding=(1, 2)), (2, 3, 17, 20)),
    "dilation": (lambda: nn.Conv2d(3, 8, 3, dilation=(2, 3), bias=False), (2, 3, 17, 20)),
    "same padding": (lambda: nn.Conv2d(3, 8, 3, padding="same"), (1, 3, 9, 9)),
    "transposed": (lambda: nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1), (2, 4, 7, 9)),
    "1d": (lambda: nn.Conv1d(4, 6, 5, stride=2, padding=3), (2, 4, 33)),
    "transposed 1d": (lambda: nn.ConvTranspose1d(4, 6, 5, stride=2), (2, 4, 33)),
    "3d": (lambda: nn.Conv3d(2, 4, (1, 3, 3), stride=(1, 2, 2), padding=1), (2, 2, 5, 9, 9)),
    "attention by products": (lambda: Attention(SDPBackend.MATH), (2, 10, 32)),
    "fused attention": (lambda: Attention(SDPBackend.FLASH_ATTENTION), (2, 10, 32)),
}


def train(model, inputs):
    model(inputs).sum().backward()


def record(path, work, **options):
    with profile(activities=[ProfilerActivity.CPU], record_shapes=True, with_stack=True, **options) as profiler:
        work()
    profiler.export_chrome_trace(str(path))
    return path


def pytorch_flops(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def flops(command, path, *options):
    return sum(each or 0 for each in select("flops", command, *options, path))


@pytest.mark.parametrize("input_gradient", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_flops_equal_pytorchs(tmp_path, name, input_gradient):
    build, shape = MODELS[name]
    model, inputs = build(), torch.randn(shape, requires_grad=input_gradient)
    path = record(tmp_path / "trace.json", lambda: train(model, inputs))

    assert flops("ops", path) == flops("layers", path) == pytorch_flops(lambda: train(model, inputs)) > 0
    assert flops("layers", path, "--phase", "forward") == pytorch_flops(lambda: model(inputs))


@pytest.mark.parametrize("groups", [2, 8])
def test_each_gradient_of_a_grouped_convolution_costs_one_forward_pass(tmp_path, groups):
    """FlopCounterMode counts the weight's gradient as if there were one group, so backward is held to the formula."""
    model, inputs = nn.Conv2d(8, 16, 3, groups=groups), torch.randn(2, 8, 12, 12, requires_grad=True)
    path = record(tmp_path / "trace.json", lambda: train(model, inputs))

    forward = 2 * (2 * 10 * 10) * model.weight.numel()
    assert flops("ops", path, "--phase", "forward") == forward == pytorch_flops(lambda: model(inputs))
    assert flops("ops", path) == flops("layers", path) == 3 * forward


@pytest.mark.parametrize("name", ["mlp", "stride and padding", "attention by products"])
def test_the_memory_peak_is_the_traces_own(tmp_path, name):
    build, shape = MODELS[name]
    model, inputs = build(), torch.randn(shape)
    path = record(tmp_path / "trace.json", lambda: train(model, inputs), profile_memory=True)

    events = json.loads(path.read_text())["traceEvents"]
    peak = max(event["args"]["Total Allocated"] for event in events if event.get("name") == "[memory]")
    holders = rows("memory", path)
    assert totals(holders, "peak_bytes", "bytes") == {peak: peak}
    assert any(type(model).__name__ in row["module"] for row in holders)
