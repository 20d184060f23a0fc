"""The model that judges words beside a picture."""

from pathlib import Path

import torch

from exporters.graphs.export import export_graph
from exporters.modules.adapters import load_trained
from exporters.modules.context_model import WIDTH, InContext


def write(folder: Path, weights: Path) -> float:
    model = InContext()
    load_trained(model, weights)
    example, trial = ({"words": model.centre + 2 * model.spread * torch.randn(n, WIDTH)} for n in (2, 9))
    return export_graph(model, folder / "context.onnx", ["scores"], example, trial)
