"""The graph behind heat maps. Only a backbone with SigLIP's pooling has one."""

from pathlib import Path

import torch

from exporters.graphs.export import export_graph
from exporters.modules.attribution import Attribution
from exporters.modules.backbones import load_backbone
from exporters.modules.pooling import FeaturesAndPatches, attention_pooling


def write(folder: Path, name: str, revision: str | None) -> float:
    backbone = load_backbone(name, revision)
    if (pooling := attention_pooling(backbone.picture)) is None:
        return 0
    features, patches = FeaturesAndPatches(backbone.picture, pooling)(backbone.made_up_pixels(2))
    example = {"patches": patches, "direction": torch.randn_like(features)}
    trial = {name: value[1:] for name, value in example.items()}
    outputs = ["gradient", "patch_features"]
    return export_graph(Attribution(pooling), folder / "attribution.onnx", outputs, example, trial)
