import torch
from parts import finish, tiny_llama

output = tiny_llama().generate(
    torch.randint(64, (1, 8)),
    min_new_tokens=50,
    max_new_tokens=50,
    do_sample=True,
    output_logits=True,
    return_dict_in_generate=True,
)
print(output.sequences.tolist())
finish(output.logits[-1].sum())
