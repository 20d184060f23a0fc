"""PDQ, the perceptual hash that ThreatExchange shares. The reference package needs a C++ compiler."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from inference.arrays import Array
from inference.pictures.margins import inner_boxes, without_margins

# ThreatExchange's bound: below it, unrelated pictures share a hash.
_LEAST_QUALITY = 50
_SIDE = 64
_USUAL = 512
_LARGEST = 2048
_COSINES = np.cos(np.pi / (2 * _SIDE) * np.arange(1, 17)[:, None] * (2 * np.arange(_SIDE) + 1))


@dataclass(frozen=True)
class FrameHash:
    hash: str
    quality: int
    """From 0 to 100, by how much detail the picture has."""
    others: tuple[str, ...] = ()
    """More hashes of the picture as it is shown."""
    disguises: bytes = field(default=b"", repr=False)
    """Hashes of 32 bytes each, of what it may have been before it was turned, mirrored or framed."""

    @property
    def to_look_up(self) -> list[str]:
        """In a block list."""
        return self.as_shown + self.disguises.hex(" ", 32).split()

    @property
    def as_shown(self) -> list[str]:
        """For an allow list, which vouches for nothing that was turned or added."""
        return [self.hash, *self.others] if self.is_distinct else []

    @property
    def is_distinct(self) -> bool:
        return self.quality >= _LEAST_QUALITY


def pdq(image: Image.Image, *, disguises: bool = True) -> FrameHash:
    luma = _luma(image)
    quality, whole = _hashes(luma)
    found = [each for turns in whole for each in turns[1:]] if disguises and quality >= _LEAST_QUALITY else []
    for left, top, right, bottom in inner_boxes(luma) if disguises else ():
        inner_quality, inner = _hashes(luma[top:bottom, left:right])
        found += [each for turns in inner for each in turns] if inner_quality >= _LEAST_QUALITY else []
    upright, *others = (turns[0].hex() for turns in whole)
    return FrameHash(upright, quality, tuple(others), b"".join(dict.fromkeys(found)))


def pdq_without_margins(image: Image.Image) -> FrameHash:
    """For a list. In a copy, a border of the same colour as the picture's own margin cannot be told from it."""
    luma = _luma(image)
    left, top, right, bottom = without_margins(luma)
    quality, turns = _in_every_turn(luma[top:bottom, left:right])
    return FrameHash(turns[0].hex(), quality)


def _luma(image: Image.Image) -> Array:
    if max(image.size) > _LARGEST:
        image = image.resize((min(image.width, _LARGEST), min(image.height, _LARGEST)), Image.Resampling.BOX)
    return np.asarray(image.convert("F"))


def _hashes(luma: Array) -> tuple[int, list[list[bytes]]]:
    quality, turns = _in_every_turn(luma)
    if max(luma.shape) >= _USUAL:
        return quality, [turns]
    # PDQ's blur is too coarse for a thumbnail, whose hash drifts from its original's. That of an enlargement does not.
    return quality, [turns, _in_every_turn(cv2.resize(luma, (_USUAL, _USUAL)))[1]]


def _in_every_turn(luma: Array) -> tuple[int, list[bytes]]:
    """The quality, and the hashes of the eight turns and mirror images. The first is of the picture as it is."""
    height, width = (math.ceil(side / (2 * _SIDE)) for side in luma.shape)
    for _ in range(2):
        luma = cv2.blur(
            luma, (width, height), anchor=((width - 1) // 2, (height - 1) // 2), borderType=cv2.BORDER_REFLECT
        )
    flips = [
        luma[np.ix_(rows, columns)]
        for rows in _samples(luma.shape[0], height)
        for columns in _samples(luma.shape[1], width)
    ]
    steps = sum(int(np.abs(np.diff(flips[0], axis=axis) * 100 / 255).astype(int).sum()) for axis in (0, 1))
    frequencies = _COSINES @ np.stack(flips) @ _COSINES.T
    turns = np.concatenate([frequencies, frequencies.transpose(0, 2, 1)]).reshape(8, -1)[:, ::-1]
    bits = np.packbits(turns > np.median(turns, axis=1, keepdims=True), axis=1)
    return min(100, steps // 90), [each.tobytes() for each in bits]


def _samples(side: int, window: int) -> tuple[Array, Array]:
    """Where PDQ samples a blurred side, and where it would in the mirror image. An even window is off centre."""
    forwards = ((np.arange(_SIDE) + 0.5) * side / _SIDE).astype(int)
    return forwards, np.maximum(0, side - 1 - forwards - (0 if window % 2 else 2))
