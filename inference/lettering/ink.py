"""Separates a line's letters from the picture behind them, for Tesseract and for redrawing."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from inference.arrays import Array

Colour = tuple[int, int, int]
# Colours this close give the same letters, so only one is tried.
_SAME = 16


@dataclass(frozen=True)
class Ink:
    mask: Array
    colour: Colour
    letter_likeness: float


def grown(mask: Array, radius: float) -> Array:
    return _distance_from(mask) <= radius


def _distance_from(mask: Array) -> Array:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3))


def median_colour(pixels: Array) -> Colour:
    red, green, blue = np.median(pixels, axis=0).round().astype(int).tolist()
    return red, green, blue


def find_ink(crop: Array, margin: int) -> Ink | None:
    """The colour that forms letter-sized islands along the line, which fills `crop` but for `margin`."""
    height = crop.shape[0] - 2 * margin
    core = crop[margin + height // 5 : crop.shape[0] - margin - height // 5, margin : crop.shape[1] - margin]
    if not core.size:
        return None
    best: Ink | None = None
    planes = cv2.split(crop.astype(np.float32))
    for colour in palette(core.reshape(-1, 3)):
        distance = np.sqrt(sum(np.square(plane - float(level)) for plane, level in zip(planes, colour, strict=True)))
        for tolerance in (55, 110):
            mask = _islands(distance < tolerance, margin)
            score = _letter_likeness(crop, mask, distance) if mask.any() else 0.0
            if score > (best.letter_likeness if best else 0.0):
                purest = crop[mask & (distance <= np.median(distance[mask]))]
                best = Ink(mask, median_colour(purest), score)
    return best


def palette(pixels: Array, apart: float = _SAME) -> list[Array]:
    """The lightest, the darkest and the commonest colours. Thin letters are rarely among the commonest."""
    pixels = pixels[:: max(1, len(pixels) // 4000)]
    by_light = pixels[np.argsort(pixels.sum(axis=1, dtype=int))]
    few = max(1, len(pixels) // 25)
    cells = (pixels // 64).astype(int) @ [16, 4, 1]
    commonest = [pixels[cells == cell] for cell in np.argsort(-np.bincount(cells))[:4] if (cells == cell).any()]
    colours = [np.median(group, axis=0) for group in (by_light[-few:], by_light[:few], *commonest)]
    return [each for n, each in enumerate(colours) if all(math.dist(each, other) > apart for other in colours[:n])]


def _islands(mask: Array, margin: int) -> Array:
    _, labels, stats, centres = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)
    left, top, width, height = stats[:, :4].T
    rows, columns = mask.shape
    inside = (left > 0) & (top > 0) & (left + width < columns) & (top + height < rows)
    on_line = (centres[:, 1] > margin) & (centres[:, 1] < rows - margin)
    on_line &= (centres[:, 0] > margin) & (centres[:, 0] < columns - margin)
    # The detector's box overlaps the lines above and below. A letter of this line reaches its middle.
    reach = 0.18 * (rows - 2 * margin)
    on_line &= (height < reach) | ((top < rows / 2 + reach) & (top + height > rows / 2 - reach))
    keep = inside & on_line
    keep[0] = False
    return np.asarray(keep.take(labels))


def _letter_likeness(crop: Array, mask: Array, distance: Array) -> float:
    """High for much ink, all along the line, against a sharply different rim."""
    away = _distance_from(mask)
    rim = (away > 1) & (away <= max(2.0, crop.shape[0] / 40))
    if not rim.any():
        return 0.0
    contrast = float(np.percentile(distance[rim], 30)) / 255
    # An outline makes islands too, but much of its rim is the letters that it encloses.
    _, spaces = cv2.connectedComponents((~mask).astype(np.uint8), connectivity=4)
    enclosed = float((spaces[rim] != spaces[0, 0]).mean())
    return float(mask.mean() ** 0.5 * mask.any(axis=0).mean() * contrast * (1 - enclosed) ** 3)
