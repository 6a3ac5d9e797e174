import lightning
import torch
from parts import Net, finish, samples


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = Net()

    def training_step(self, batch, _index):
        self.loss = torch.nn.functional.cross_entropy(self.net(batch[0]), batch[1])
        return self.loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


model = Classifier()
lightning.Trainer(accelerator="cpu", max_epochs=1, barebones=True).fit(
    model, torch.utils.data.DataLoader(samples(8 * 50), batch_size=8)
)
finish(model.loss.item())
