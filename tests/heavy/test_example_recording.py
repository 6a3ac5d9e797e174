"""The example's script, run on the installed PyTorch, gives a trace that can be read and published."""

import gzip
import json
import subprocess
import sys

from support.cli import ROOT, anomalies, layers, select


def test_a_fresh_recording(tmp_path):
    path = tmp_path / "fresh.json.gz"
    subprocess.run([sys.executable, ROOT / "examples" / "train_transformer.py", path], check=True)

    assert [step for step in select("step", "steps", path) if step is not None] == [3, 4, 5, 6, 7]
    found = layers("host_ns", path)
    assert {phase for _, phase in found} == {"forward", "backward", "recompute", "optimizer", "data"}
    for phase in ("forward", "backward", "recompute"):
        assert ("Transformer_0/Block_2/Attention_2/Linear_8", phase) in found
    assert not {"unknown_category", "forward_not_recorded", "skipped_event"} & set(anomalies(path))

    text = gzip.decompress(path.read_bytes()).decode()
    assert not {"host_name", "username", "traceName"} & set(json.loads(text))
    assert '"/' not in text
