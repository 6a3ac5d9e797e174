"""A real Lightning run on the CPU, traced by Lightning's own profiler."""

import lightning
import pytest
import torch
from lightning.pytorch.profilers import PyTorchProfiler
from torch import nn

from support.cli import rows


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4))

    def training_step(self, batch, index):
        inputs, labels = batch
        return nn.functional.cross_entropy(self.net(inputs), labels)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("with_stack", [False, True])
def test_layers_keep_their_work_inside_the_closure(tmp_path, with_stack):
    samples = torch.utils.data.TensorDataset(torch.randn(64, 16), torch.randint(4, (64,)))
    lightning.Trainer(
        accelerator="cpu",
        max_epochs=1,
        profiler=PyTorchProfiler(dirpath=tmp_path, filename="fit", with_stack=with_stack),
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(Classifier(), torch.utils.data.DataLoader(samples, batch_size=8))
    (path,) = tmp_path.glob("*.pt.trace.json")

    places = {}
    # The capture begins inside Optimizer.step, so its first step lacks that range.
    for row in rows("ops", "--by", "module,phase", "--steps", "3,4", path):
        places.setdefault(row["op"], set()).add((row["module"], row["phase"]))
    assert places["aten::addmm"] == {("net.0", "forward"), ("net.2", "forward")}
    assert places["aten::mm"] >= {("net.0", "backward"), ("net.2", "backward")}
    assert places["aten::cross_entropy_loss"] == {("(no module)", "forward")}
    assert places["aten::addcdiv_"] == {("(optimizer)", "optimizer")}
