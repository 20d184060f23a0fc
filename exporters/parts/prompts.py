"""The features of the built-in prompts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from exporters.modules.backbones import load_backbone
from inference.detectors.clip import clip_ids


def write(folder: Path, name: str, revision: str | None, captions: Mapping[str, Sequence[str]]) -> float:
    backbone = load_backbone(name, revision)
    embedded: dict[str, Any] = {
        group: backbone.text(torch.from_numpy(clip_ids(texts, backbone.tokenizer, backbone.spec))).numpy()
        for group, texts in captions.items()
    }
    np.savez(folder / "prompts.npz", **embedded)
    return 0
