"""Works out what a `transformers` image processor does, so that a worker can do it without one.

Each processor reads its settings in its own way. So we try it on pictures, and keep only what reproduces its output.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from exporters import probes
from inference.errors import SetupError
from inference.pictures.framing import framed
from inference.runtime.bundle import Framing

_MOST_MISMATCH = 0.05
"""The mean difference from the processor's output, as a share of its spread. Rounding alone gives up to 0.02."""
_PROBE_SIZES = (601, 402), (333, 500), (120, 90), (410, 300), (300, 418), (520, 300)


class Scaling(nn.Module):
    """Turns RGB bytes, height by width by channel, into the values that the processor gives for them."""

    black: Tensor
    per_step: Tensor

    def __init__(self, processor: Any) -> None:
        super().__init__()
        plain = [_processed(processor, Image.new("RGB", (64, 64), name)) for name in ("black", "red", "lime", "blue")]
        black, *primaries = (values[0, :, values.shape[2] // 2, values.shape[3] // 2] for values in plain)
        self.register_buffer("black", black.clone())
        self.register_buffer("per_step", (torch.stack(primaries) - black) / 255)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.float() @ self.per_step + self.black).permute(0, 3, 1, 2)


def framing_of(source: str, processor: Any) -> Framing:
    """Return the resizing and cropping that reproduce the processor's."""
    pictures = [
        each.resize(size) for each, size in zip(probes.pictures(len(_PROBE_SIZES), seed=2), _PROBE_SIZES, strict=True)
    ]
    expected, scaling = [_processed(processor, picture) for picture in pictures], Scaling(processor)
    if len({values.shape for values in expected}) > 1:
        raise SetupError(f"{source} takes pictures of varying sizes, which memedetox cannot serve")

    def mismatch(framing: Framing) -> float:
        ours = scaling(torch.stack([torch.tensor(framed(picture, framing)) for picture in pictures]))
        return float((ours - torch.cat(expected)).abs().mean() / torch.cat(expected).std())

    best = min(_candidates(processor, (expected[0].shape[3], expected[0].shape[2])), key=mismatch)
    if not mismatch(best) <= _MOST_MISMATCH:
        raise SetupError(f"The {type(processor).__name__} of {source} does more than resize, crop and scale a picture")
    return best


def _candidates(processor: Any, size: tuple[int, int]) -> Iterator[Framing]:
    given = dict(getattr(processor, "size", None) or {})
    share = getattr(processor, "crop_pct", None) or getattr(processor, "data_config", {}).get("crop_pct") or 224 / 256
    sides = {min(size), *(side for side in given.values() if isinstance(side, int))}
    sides |= {int(side / share) for side in sides}
    shapes: list[tuple[int, int] | int] = [size, *sorted(sides), *((side, side) for side in sorted(sides))]
    if given.get("width"):
        shapes.append((given["width"], given["height"]))
    for resized in shapes:
        width, height = (resized, resized) if isinstance(resized, int) else resized
        if width >= size[0] and height >= size[1]:
            for resample, rounds in itertools.product(Image.Resampling, (False, True)):
                yield Framing(resized=resized, size=size, resample=resample, rounds=rounds)


def _processed(processor: Any, picture: Image.Image) -> Tensor:
    values: Tensor = processor(picture, return_tensors="pt")["pixel_values"]
    return values
