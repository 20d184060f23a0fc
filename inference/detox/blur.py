"""From a heat map to a region, and a blur of that region."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from inference import budget
from inference.arrays import Array
from inference.budget import BLURRED_PIXEL
from inference.lettering.ink import grown
from inference.ocr.lines import Box, Line

_GRID = 224
# For each try: the share of the peak that counts as hot, and the margin added, as a share of the side.
WIDTHS = ((0.4, 0.06), (0.3, 0.08), (0.2, 0.1))


def region(heat: Array, width: int) -> Array:
    """A square mask that stretches over the whole picture. Each further `width` takes more of it."""
    level, margin = WIDTHS[min(width, len(WIDTHS) - 1)]
    smooth = cv2.GaussianBlur(cv2.resize(heat, (_GRID, _GRID), interpolation=cv2.INTER_LINEAR), (0, 0), 0.03 * _GRID)
    count, labels = cv2.connectedComponents((smooth > level * smooth.max()).astype(np.uint8))
    weights = np.bincount(labels.ravel(), smooth.ravel())[1:]
    # A transformer parks stray heat on single background patches.
    hot = np.zeros(labels.shape, np.uint8)
    for label in (label for label in range(1, count) if weights[label - 1] >= 0.2 * weights.max()):
        # Convex, or the blur would trace the outline of what it hides.
        cv2.fillConvexPoly(hot, cv2.convexHull(cv2.findNonZero((labels == label).astype(np.uint8))), (1,))
    return grown(hot > 0, margin * _GRID)


def cover(frame: Image.Image, lines: Sequence[Line], spared: Sequence[Box]) -> tuple[Image.Image, list[Box]]:
    """Smear each line until it has no letters, and return their boxes."""
    result, boxes = frame.copy(), []
    for line in lines:
        left, top, right, bottom = replace(line, width=line.width + 0.4 * line.height).box
        box = left, top, min(right, frame.width), min(bottom, frame.height)
        if (patch := frame.crop(box)).width and patch.height:
            budget.spend(BLURRED_PIXEL * patch.width * patch.height)
            cell = 1.2 * line.height
            coarse = max(1, int(patch.width / cell)), max(1, int(patch.height / cell))
            result.paste(patch.resize(coarse, Image.Resampling.BOX).resize(patch.size), box)
            boxes.append(box)
    for box in spared:
        result.paste(frame.crop(box), box)
    return result, boxes


def blur(frame: Image.Image, mask: Array, spared: Sequence[Box] = ()) -> tuple[Image.Image, list[Box]]:
    """Blur each island of the mask by its own size, and return their boxes. The soft edge lies outside the mask."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    scale = np.array(frame.size) / mask.shape[::-1]
    budget.spend(BLURRED_PIXEL * frame.width * frame.height * (count - 1))
    result, boxes = frame.copy(), []
    for label in range(1, count):
        left, top, width, height, area = stats[label]
        # Shrinking first discards the detail for good: a plain Gaussian blur can be partly undone.
        cell = max(4.0, float(np.sqrt(area * scale.prod())) / 3.5)
        coarse = (max(2, round(frame.width / cell)), max(2, round(frame.height / cell)))
        small = cv2.GaussianBlur(np.asarray(frame.resize(coarse, Image.Resampling.BOX)), (0, 0), 0.7)
        edge = max(1.0, float(np.sqrt(area)) / 30)
        soft = cv2.GaussianBlur(255 * grown(labels == label, edge).astype(np.uint8), (0, 0), edge)
        opacity = Image.fromarray(np.where(labels == label, 255, soft).astype(np.uint8)).resize(frame.size)
        for box in spared:
            opacity.paste(0, box)
        result.paste(Image.fromarray(small).resize(frame.size), mask=opacity)
        x0, y0, x1, y1 = (
            (np.array([left, top, left + width, top + height]) * np.tile(scale, 2)).round().astype(int).tolist()
        )
        boxes.append((x0, y0, x1, y1))
    return result, boxes
