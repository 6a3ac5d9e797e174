import torch
import transformers
from parts import finish, tiny_llama

tokens = torch.randint(64, (400, 16))
arguments = transformers.TrainingArguments(
    "checkpoints",
    max_steps=45,
    per_device_train_batch_size=4,
    gradient_accumulation_steps=2,
    save_strategy="no",
    report_to=[],
    disable_tqdm=True,
    use_cpu=True,
)
data = [{"input_ids": row, "labels": row} for row in tokens]
trainer = transformers.Trainer(tiny_llama(), arguments, train_dataset=data)
trainer.remove_callback(transformers.PrinterCallback)  # It prints the time that the run took.
finish(trainer.train().training_loss)
