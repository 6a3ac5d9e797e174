"""Usage: slow_loader.py FIRST_SLOW_STEP STEPS. Waiting makes most of a step, so a busy machine changes little."""

import sys
import time

import torch
from parts import Net, finish

first_slow_step, steps = map(int, sys.argv[1:])


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return steps

    def __getitem__(self, index):
        if index >= first_slow_step:
            time.sleep(0.1)
        return torch.randn(32)


def train_step(batch):
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    time.sleep(0.02)
    return loss


model = Net()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for batch in torch.utils.data.DataLoader(Images()):
    loss = train_step(batch)
finish(loss.item())
