"""Stores a tuned model as its changes from the untuned one, in a byte for each weight of a matrix."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn


def save_changes(model: nn.Module, untuned: Mapping[str, Tensor], path: Path) -> None:
    stored = {}
    for name, weight in _trained(model).items():
        change = (weight.detach() - untuned[name]).cpu()
        if change.ndim == 2:
            stored[f"{name}.scale"] = scale = change.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            change = (change / scale).round().to(torch.int8)
        stored[name] = change
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(stored))  # `save_file` would make the file readable by its owner alone.


def load_changes(untuned: nn.Module, path: Path) -> None:
    """Add what `save_changes` wrote to the model's weights."""
    stored = load_file(path)
    for name, weight in _trained(untuned).items():
        weight.data += stored[name] * stored.get(f"{name}.scale", 1)
    untuned.eval().requires_grad_(False)


def _trained(model: nn.Module) -> dict[str, Tensor]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
