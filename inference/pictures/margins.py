"""Where a picture may lie inside the bars, borders or caption bar that someone put around it."""

import numpy as np

from inference.arrays import Array

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""

_MOST_BOXES = 12
_SMALLEST_SIDE = 24
_SAMPLES = 256
_BLEND = 2
# Differences of brightness, out of 255: noise in a plain area, a step between rows, a row of a picture, and ink.
_FLAT, _EDGE, _UNEVEN, _MARKED = 2.0, 2.5, 12, 48
# Which of the left, top, right and bottom margins were added. The others are the picture's own.
_ADDED = np.array([[1, 1, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0], *np.eye(4, dtype=int)])


def inner_boxes(luma: Array) -> list[Box]:
    """The likeliest first. A listed picture may have a plain margin itself, so there are several guesses."""
    height, width = luma.shape
    if not _is_large(whole := (0, 0, width, height)):
        return []
    margins = _margins(luma)
    inner = _inset(whole, margins)
    # Either a border is as wide on opposite sides and the rest is the picture's, or the other way about.
    even = np.minimum(margins, np.roll(margins, 2))
    trims = [np.full(4, margins.min()), *(_ADDED[1:3] * even), margins - even, *(_ADDED * margins), even]
    guesses = [inner, without_margins(luma), *_without_captions(luma), *(_inset(whole, trim) for trim in trims)]
    boxes = [whole]
    for box in filter(_is_large, guesses):
        slack = 0.005 * np.tile([box[2] - box[0], box[3] - box[1]], 2)
        if all((np.abs(np.subtract(box, other)) > slack).any() for other in boxes):
            boxes.append(box)
    return boxes[1 : 1 + _MOST_BOXES]


def without_margins(luma: Array) -> Box:
    """What is left inside a border, and inside the picture's own margin if that has another colour."""
    return _trimmed(luma, _trimmed(luma, (0, 0, luma.shape[1], luma.shape[0])))


def _trimmed(luma: Array, box: Box) -> Box:
    # Beside a cut, resizing has mixed the two colours.
    blend = _BLEND * np.not_equal(box, (0, 0, luma.shape[1], luma.shape[0]))
    left, top, right, bottom = clean = _inset(box, blend)
    if not _is_large(clean):
        return box
    margins = _margins(luma[top:bottom, left:right])
    inner = _inset(box, np.where(margins, margins + blend, 0))
    return inner if _is_large(inner) else box


def _without_captions(luma: Array) -> list[Box]:
    top, bottom = _caption_bar(luma), _caption_bar(luma[::-1])
    height, width = luma.shape
    boxes = [(0, above, width, height - below) for above, below in ((top, 0), (0, bottom), (top, bottom))]
    return [each for box in boxes if top or bottom for each in (box, _trimmed(luma, box))]


def _inset(box: Box, margins: Array) -> Box:
    left, top, right, bottom = margins.tolist()
    return box[0] + left, box[1] + top, box[2] - right, box[3] - bottom


def _is_large(box: Box) -> bool:
    return min(box[2] - box[0], box[3] - box[1]) >= _SMALLEST_SIDE


def _margins(luma: Array) -> Array:
    return np.array([_margin(side) for side in (luma.T, luma, luma.T[::-1], luma[::-1])])


def _from_edge_colour(luma: Array) -> Array:
    """How far a sample of each row's pixels is from the brightness of the first row."""
    sample = luma[:, :: max(1, luma.shape[1] // _SAMPLES)].astype(np.int16)
    return np.asarray(np.abs(sample - int(np.median(sample[0]))))


def _margin(luma: Array) -> int:
    """How many of the first rows are of one colour."""
    if _from_edge_colour(luma[:1]).mean() > _UNEVEN:
        return 0
    distance = _from_edge_colour(luma)
    mean = distance.mean(axis=1)
    plain = int(((mean > _UNEVEN) | ((distance > _MARKED).mean(axis=1) > 0.02)).argmax())
    if not plain:
        return 0
    # A dark picture between black bars is nearly plain itself, but begins with a step.
    steps = np.diff(mean[: plain + 2])
    edge = int(steps.argmax()) + 1 if steps.max() > _EDGE else plain
    return edge if np.median(mean[:edge]) < 2 * _FLAT else 0


def _caption_bar(luma: Array) -> int:
    """How many of the first rows are a bar of one colour with lettering on it: up to its last empty row."""
    if _from_edge_colour(luma[:1]).mean() > _FLAT:
        return 0
    distance = _from_edge_colour(luma[: len(luma) * 2 // 3])
    marked = (distance > _MARKED).mean(axis=1)
    # Between lines of lettering the bar shows again. After some rows with little of its colour, the picture has begun.
    covered = np.convolve((distance > _UNEVEN).mean(axis=1) > 0.85, np.ones(8))[: len(distance)] == 8
    end = int(covered.argmax()) if covered.any() else len(distance)
    empty = np.flatnonzero((marked[:end] < 0.01) & (distance[:end].mean(axis=1) < 3 * _FLAT))
    return int(empty[-1]) + 1 if len(empty) and marked[: empty[-1]].any() else 0
