"""The picture encoder."""

from collections.abc import Sequence
from pathlib import Path

from exporters import probes
from exporters.graphs.export import export_graph
from exporters.graphs.faster import write_forms
from exporters.modules.backbones import load_backbone
from exporters.modules.pooling import FeaturesAndPatches, attention_pooling
from inference.detectors.clip import clip_pixels


def write(folder: Path, name: str, revision: str | None, forms: Sequence[str]) -> float:
    backbone, path = load_backbone(name, revision), folder / "clip-picture.onnx"
    pooling = attention_pooling(backbone.picture)
    encoder = FeaturesAndPatches(backbone.picture, pooling) if pooling else backbone.picture
    example, trial = ({"pixels": backbone.made_up_pixels(count)} for count in (2, 1))
    drift = export_graph(encoder, path, ["features", "patches"] if pooling else ["features"], example, trial)
    (*calibration, last), checked = (
        [{"pixels": clip_pixels(picture, backbone.spec)[None]} for picture in probes.pictures(count, seed)]
        for count, seed in ((13, 0), (4, 1))
    )
    write_forms(path, forms, last, calibration, checked)
    spec = backbone.spec.model_copy(update={"revision": backbone.revision})
    path.with_suffix(".json").write_text(spec.model_dump_json(), encoding="utf-8")
    return drift
