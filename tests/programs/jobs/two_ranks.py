"""With a file's name, it goes on until that file appears."""

import itertools
import os
import sys
import time

import torch
from parts import Net, finish

torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(Net())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
torch.manual_seed(torch.distributed.get_rank())
for step in itertools.count():
    optimizer.zero_grad()
    loss = model(torch.randn(8, 32)).square().mean()
    loss.backward()
    optimizer.step()
    ends = torch.tensor(float(os.path.exists(sys.argv[1]) if sys.argv[1:] else step == 50))
    torch.distributed.all_reduce(ends)
    if ends:
        break
    time.sleep(0.01)
if torch.distributed.get_rank() == 0:
    finish(loss.item())
del model
torch.distributed.destroy_process_group()
