"""PDQ, the perceptual hash that ThreatExchange shares. The reference package needs a C++ compiler."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

_SIDE = 64
_USUAL = 512
_LARGEST = 2048
_COSINES = np.cos(np.pi / (2 * _SIDE) * np.arange(1, 17)[:, None] * (2 * np.arange(_SIDE) + 1))


@dataclass(frozen=True)
class Look:
    hash: str
    quality: int
    """From 0 to 100, by how much detail the picture has."""
    others: tuple[str, ...] = ()
    """More hashes to look up, under which the same picture may be listed."""

    @property
    def to_look_up(self) -> list[str]:
        return [self.hash, *self.others] if self.is_distinct else []

    @property
    def is_distinct(self) -> bool:
        """ThreatExchange's bound: below it, unrelated pictures share a hash."""
        return self.quality >= 50


def pdq(image: Image.Image) -> Look:
    look = _pdq(image)
    if max(image.size) >= _USUAL:
        return look
    # PDQ's blur is too coarse for a thumbnail, whose hash drifts from its original's. That of an enlargement does not.
    return replace(look, others=(_pdq(image.convert("L").resize((_USUAL, _USUAL), Image.Resampling.BILINEAR)).hash,))


def _pdq(image: Image.Image) -> Look:
    if max(image.size) > _LARGEST:
        image = image.resize((min(image.width, _LARGEST), min(image.height, _LARGEST)), Image.Resampling.BOX)
    luma = np.asarray(image.convert("F"))
    window = tuple(math.ceil(side / (2 * _SIDE)) for side in image.size)
    anchor = tuple((side - 1) // 2 for side in window)
    for _ in range(2):
        luma = cv2.blur(luma, window, anchor=anchor, borderType=cv2.BORDER_REFLECT)
    rows, columns = (((np.arange(_SIDE) + 0.5) * side / _SIDE).astype(int) for side in luma.shape)
    small = luma[np.ix_(rows, columns)]
    frequencies = _COSINES @ small @ _COSINES.T
    bits = np.packbits((frequencies > np.median(frequencies)).ravel()[::-1])
    steps = sum(int(np.abs(np.diff(small, axis=axis) * 100 / 255).astype(int).sum()) for axis in (0, 1))
    return Look(bits.tobytes().hex(), min(100, steps // 90))
