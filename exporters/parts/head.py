"""A trained head."""

import copy
import shutil
from pathlib import Path

import torch
from torch import Tensor, nn

from exporters.graphs.export import export_graph
from exporters.modules.adapters import load_trained
from exporters.modules.backbones import Backbone, load_backbone
from exporters.modules.head_models import Calibrated, Fusion, HateMeNot, IntMeme, MemeDetoxNet, Network
from exporters.sources import HeadFile
from inference.runtime.bundle import HeadInput, graph_file
from inference.text import vocabulary


def build_network(architecture: str, classes: int, sizes: dict[str, int], backbone: Backbone) -> Network:
    if architecture == "memedetoxnet":
        encoder = copy.deepcopy(backbone.picture) if sizes["tuned_blocks"] else None
        return MemeDetoxNet(classes, **sizes, encoder=encoder)
    if architecture == "intmeme":
        return IntMeme(classes, **sizes)
    return Fusion(classes, **sizes) if architecture == "fusion" else HateMeNot(classes, **sizes)


def load_head(folder: Path, head: HeadFile, backbone: Backbone) -> Calibrated:
    classes = len(head.spec.classes)
    model = Calibrated(build_network(head.spec.architecture, classes, head.sizes, backbone), classes)
    load_trained(model, folder / "weights.safetensors")
    return model


def write(folder: Path, source: Path, revision: str | None) -> float:
    head = HeadFile.read(source)
    backbone, path = load_backbone(head.spec.backbone, revision), folder / graph_file(head.spec.graph)
    width = backbone.picture(backbone.made_up_pixels(1)).shape[1]

    def made_up(kind: HeadInput, count: int) -> Tensor:
        if kind == "pixels":
            return backbone.made_up_pixels(count)
        if kind == "word_ids":
            return torch.randint(head.sizes["words"], (count, vocabulary.LENGTH))
        size = width
        if kind in {"text_features", "interpretation_features"}:
            size = head.sizes.get("text_width") or head.sizes["width"] - width
        return nn.functional.normalize(torch.randn(count, size), dim=1)

    if "word_ids" in head.spec.inputs:
        shutil.copyfile(source / "vocabulary.json", path.with_suffix(".vocabulary.json"))
    example, trial = ({str(kind): made_up(kind, count) for kind in head.spec.inputs} for count in (2, 3))
    return export_graph(load_head(source, head, backbone), path, ["probabilities"], example, trial)
