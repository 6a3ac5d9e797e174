"""Compiles in each of the usual ways, and prints what the compiler did. The argument is its backend."""

import sys

import torch
from parts import Block, Net, finish, samples
from torch._dynamo.utils import counters

options = {"backend": sys.argv[1], "fullgraph": True}
model = Net()
model.blocks[0] = torch.compile(model.blocks[0], **options)
model.blocks[1].compile(**options)
model.extra = Block()
model.extra.up.register_forward_hook(lambda _module, _inputs, output: 2 * output)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


@torch.compile(**options)
def prepare(inputs):
    return model.extra(inputs).tanh()


@torch.compile(backend="eager")
def update():
    optimizer.step()


for inputs, labels in torch.utils.data.DataLoader(samples(8 * 50), batch_size=8):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(prepare(inputs)), labels)
    loss.backward()
    update()
print("graphs", counters["stats"]["unique_graphs"], "breaks", sum(counters["graph_break"].values()))
print("frames", dict(counters["frames"]))
finish(loss.item())
