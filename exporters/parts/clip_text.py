"""The backbone's text encoder, for a policy's own prompts and for heads that read it."""

from pathlib import Path

import torch

from exporters import probes
from exporters.graphs.export import export_graph
from exporters.modules.backbones import load_backbone
from inference.detectors.clip import clip_ids


def write(folder: Path, name: str, revision: str | None) -> float:
    backbone = load_backbone(name, revision)
    ids = torch.from_numpy(clip_ids(probes.UNEVEN_SENTENCES, backbone.tokenizer, backbone.spec))
    backbone.tokenizer.save(str(folder / "clip-text.tokenizer.json"), pretty=False)
    return export_graph(backbone.text, folder / "clip-text.onnx", ["features"], {"ids": ids[:2]}, {"ids": ids})
