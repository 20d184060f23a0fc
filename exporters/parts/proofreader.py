"""The language model that proofreads rewrites."""

from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoTokenizer

from exporters import probes
from exporters.graphs.export import export_graph
from exporters.graphs.faster import write_forms
from exporters.hub import PROOFREADER, pretrained
from exporters.modules.proofreader_model import Surprises
from inference.detox.proofreader import OPENING


def write(folder: Path, forms: Sequence[str]) -> float:
    path, tokenizer = folder / "proofreader.onnx", pretrained(AutoTokenizer, PROOFREADER)
    rows = [torch.tensor([tokenizer(OPENING + each).input_ids]) for each in probes.SENTENCES]
    drift = export_graph(Surprises(), path, ["surprises"], {"ids": rows[0]}, {"ids": rows[2]})
    feeds = [{"ids": row.numpy()} for row in rows]
    write_forms(path, forms, feeds[2], feeds)
    tokenizer.backend_tokenizer.save(str(path.with_suffix(".tokenizer.json")), pretty=False)
    return drift
