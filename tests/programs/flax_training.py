"""Trains a small Flax model under JAX's profiler, and prints xprof's total for each op. Give it a log folder."""

import collections
import json
import shutil
import sys
from pathlib import Path

import flax.linen as nn
import jax
import optax
from xprof.convert import raw_to_tool_data

STEPS = 4


class Block(nn.Module):
    @nn.compact
    def __call__(self, x):
        return x + nn.Dense(128)(nn.tanh(nn.Dense(512)(nn.LayerNorm()(x))))


class Model(nn.Module):
    @nn.compact
    def __call__(self, x):
        for at in range(2):
            x = nn.remat(Block)(name=f"block_{at}")(x)
        return nn.Dense(16, name="head")(x)


model, optimizer = Model(), optax.adam(1e-3)


@jax.jit
def step(parameters, state, batch):
    loss, gradients = jax.value_and_grad(lambda given: (model.apply(given, batch) ** 2).mean())(parameters)
    with jax.named_scope("optimizer"):
        updates, state = optimizer.update(gradients, state)
        return optax.apply_updates(parameters, updates), state, loss


def train(folder):
    batch = jax.random.normal(jax.random.key(0), (512, 128))
    parameters = jax.jit(model.init)(jax.random.key(1), batch)
    parameters, state, _ = jax.block_until_ready(step(parameters, jax.jit(optimizer.init)(parameters), batch))
    with jax.profiler.trace(folder):
        for number in range(STEPS):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                parameters, state, loss = step(parameters, state, batch)
                jax.block_until_ready((parameters, loss))


def totals_of_xprof(folder):
    """{op: [events, nanoseconds]}. xprof's tables leave the CPU's HLO ops out, so this adds up its timeline."""
    # xprof writes beside its input.
    copy = shutil.copy(next(folder.rglob("*.xplane.pb")), folder.parent)
    timeline, _ = raw_to_tool_data.xspace_to_tool_data([copy], "trace_viewer", {})
    totals = collections.defaultdict(lambda: [0, 0])
    for event in json.loads(timeline)["traceEvents"]:
        if "hlo_op" in event.get("args", {}):
            totals[event["args"]["hlo_op"]][0] += 1
            totals[event["args"]["hlo_op"]][1] += event["dur"] * 1000
    return totals


train(Path(sys.argv[1]))
print(json.dumps(totals_of_xprof(Path(sys.argv[1]))))
