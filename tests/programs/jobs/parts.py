"""What the jobs of test_profile_jobs.py share. None of them knows about opledger."""

import hashlib
import random

import numpy
import torch
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)
random.seed(0)
numpy.random.seed(0)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.drop, self.down = nn.Linear(32, 64), nn.Dropout(0.1), nn.Linear(64, 32)

    def forward(self, x):
        return x + self.down(self.drop(self.up(x).relu()))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(Block(), Block())
        self.head = nn.Linear(32, 4)

    def forward(self, x):
        return self.head(self.blocks(x))


def samples(count):
    return torch.utils.data.TensorDataset(torch.randn(count, 32), torch.randint(4, (count,)))


def tiny_llama():
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=64, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2
    )
    return transformers.LlamaForCausalLM(config)


def finish(result):
    """Print every bit of the result, and the state of each random generator."""
    state = repr((torch.get_rng_state().tolist(), random.getstate(), numpy.random.get_state()[1].tolist()))
    print(f"result {float(result).hex()} {hashlib.sha256(state.encode()).hexdigest()}")
