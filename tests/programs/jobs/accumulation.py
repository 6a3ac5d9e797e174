"""Four batches to a step, and two optimizers, of which the second takes a closure."""

import torch
from parts import Net, finish, samples

model = Net()
body, head = torch.optim.AdamW(model.blocks.parameters()), torch.optim.SGD(model.head.parameters(), lr=0.1)
for number, (inputs, labels) in enumerate(torch.utils.data.DataLoader(samples(8 * 4 * 50), batch_size=8), 1):
    loss = torch.nn.functional.cross_entropy(model(inputs), labels)
    loss.backward()
    if number % 4 == 0:
        with torch.profiler.record_function("update"):
            body.step()
            head.step(loss.detach)
        model.zero_grad()
finish(loss.item())
