import sys

import torch
from parts import Net, finish, samples

model, criterion = Net(), torch.nn.CrossEntropyLoss()
optimizer = torch.optim.AdamW(model.parameters())
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 10)
steps = int(sys.argv[1]) if sys.argv[1:] else 50
for inputs, labels in torch.utils.data.DataLoader(samples(8 * steps), batch_size=8, shuffle=True, num_workers=1):
    optimizer.zero_grad()
    loss = criterion(model(inputs), labels)
    loss.backward()
    optimizer.step()
    schedule.step()
finish(loss.item())
