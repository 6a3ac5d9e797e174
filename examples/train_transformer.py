"""Train a small transformer on the CPU and record five steps: train_transformer.py [OUT.json.gz]

This made examples/transformer.json.gz. `record` is the part to copy into your own training script.
"""

import gzip
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile, schedule
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

VOCABULARY, WIDTH, HEADS, BLOCKS = 2048, 256, 4, 4
BATCH, TOKENS = 8, 128
WAIT, WARMUP, ACTIVE = 1, 2, 5
CHECKPOINTED_BLOCK = 2


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).view(BATCH, TOKENS, 3, HEADS, -1).permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(mixed.transpose(1, 2).reshape(x.shape))


class FeedForward(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(functional.gelu(self.up(x)))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = Attention()
        self.feed_forward = FeedForward()

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(functional.layer_norm(x, [WIDTH]))
        return x + self.feed_forward(functional.layer_norm(x, [WIDTH]))


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens).flatten(0, 1)
        for index, block in enumerate(self.blocks):
            x = checkpoint(block, x, use_reentrant=False) if index == CHECKPOINTED_BLOCK else block(x)
        return self.head(x)


def record(path: Path) -> None:
    torch.manual_seed(0)
    text = torch.randint(VOCABULARY, (BATCH * (WAIT + WARMUP + ACTIVE), TOKENS + 1))
    loader = DataLoader(TensorDataset(text), batch_size=BATCH)
    model, criterion = Transformer(), nn.CrossEntropyLoss()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    with profile(
        activities=[ProfilerActivity.CPU],  # on a GPU, add ProfilerActivity.CUDA
        schedule=schedule(wait=WAIT, warmup=WARMUP, active=ACTIVE, repeat=1),
        with_stack=True,  # without it, no modules are recorded
        record_shapes=True,
        on_trace_ready=lambda done: done.export_chrome_trace(str(path)),
    ) as profiler:
        for (tokens,) in loader:
            optimizer.zero_grad()
            criterion(model(tokens[:, :-1]), tokens[:, 1:].flatten()).backward()
            optimizer.step()
            profiler.step()


def anonymise(text: str) -> str:
    """Drop what names this host, its user or its folders, so that the trace can be published."""
    folders = {os.path.abspath(folder) for folder in sys.path} - {os.sep}
    for folder in sorted(folders, key=len, reverse=True):
        text = text.replace(f'"{folder}{os.sep}', '"')
    # Times have 16 digits, more than a float keeps, so they pass through as marked text.
    trace = json.loads(text, parse_float=lambda digits: f"\0{digits}")
    kept = ("schemaVersion", "deviceProperties", "with_stack", "record_shapes", "baseTimeNanoseconds", "traceEvents")
    text = json.dumps({key: trace[key] for key in kept if key in trace}, separators=(",", ":"))
    return re.sub(r'"\\u0000([^"]*)"', r"\1", text)


def main() -> None:
    out = Path(sys.argv[1] if len(sys.argv) > 1 else "transformer.json.gz")
    torch.set_num_threads(1)  # steadier steps on a busy machine
    with tempfile.TemporaryDirectory() as folder:
        raw = Path(folder, "trace.json")
        record(raw)
        out.write_bytes(gzip.compress(anonymise(raw.read_text()).encode(), mtime=0))
    print(f"Wrote {out}. Next: opledger {out}")


if __name__ == "__main__":
    main()
