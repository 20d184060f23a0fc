"""Finds letters that follow one another down a column or along a curve, and sets them in a straight line."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inference.arrays import Array

SMALLEST_LETTER = 9
_MOST_LETTERS = 400
_FEWEST_IN_A_CHAIN, _FEWEST_LIT = 5, 3
# In letter sizes. The detector may see only one end of an arc.
_FURTHEST = 10
# In letter sizes, from one centre to the next. Both reach over the space between two words.
_ALONG, _DOWN = 3.2, 3.6
_SHARPEST_TURN = math.radians(75)
_LEVEL = math.radians(8)


@dataclass(frozen=True)
class Chain:
    """Islands of one colour, in the order in which they lie."""

    centres: Array
    sizes: Array
    shapes: tuple[Array, ...]
    """Each one's ink, cut to its box."""
    word_ends: frozenset[int]
    is_stacked: bool
    lit: int
    """How many of them lie where the detector saw lettering."""

    @cached_property
    def size(self) -> float:
        return float(np.percentile(self.sizes, 75))

    @property
    def looks_typeset(self) -> bool:
        """Whether it is many islands of one size and of different shapes, as letters are in any script."""
        is_even = np.mean(np.abs(self.sizes / np.median(self.sizes) - 1) < 0.3) >= 0.75
        areas = [each.sum() for each in self.shapes]
        is_varied = 0.12 < np.std(areas) / np.mean(areas) < 0.5
        has_strokes = np.median([each.mean() for each in self.shapes]) < 0.7
        return bool(self.lit >= max(8, 0.6 * len(areas)) and is_even and is_varied and has_strokes)

    def upright(self) -> Array:
        """The letters side by side, none of them turned."""
        height, gap = round(1.4 * max(map(len, self.shapes))), round(0.08 * self.size) + 1
        cells = []
        for number, shape in enumerate(self.shapes):
            above, after = (height - len(shape)) // 2, round(0.7 * self.size) if number in self.word_ends else gap
            cells.append(np.pad(shape, ((above, height - len(shape) - above), (gap, after))))
        return cv2.cvtColor(np.where(np.hstack(cells), 0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)

    def unbent(self, pixels: Array) -> Array:
        """The band of the picture that the letters lie in, pulled straight."""
        points = self.centres
        first, last = (_unit(points[end] - points[inner]) for end, inner in ((0, 2), (-1, -3)))
        # Smoothing draws both ends in, so they start further out.
        points = np.vstack([points[0] + 1.5 * self.size * first, points, points[-1] + 1.5 * self.size * last])
        path = _evenly(
            cv2.GaussianBlur(_evenly(points), (1, 0), 0, sigmaY=0.7 * self.size, borderType=cv2.BORDER_REPLICATE)
        )
        across = _unit(np.gradient(path, axis=0))[:, ::-1] * (-1, 1)
        offsets = np.arange(-round(0.85 * self.size), round(0.85 * self.size))
        places = (path + offsets[:, None, None] * across).astype(np.float32)
        return cv2.remap(pixels, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def chains_in(ink: Array, taken: Array, away: Array) -> Iterator[Chain]:
    """The columns and the curves of `ink`, but for level rows, and for what lies where `taken` is set.

    `away` is each pixel's distance from where the detector saw lettering. A chain must pass through such a place.
    """
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink, connectivity=8)
    boxes, areas = stats[:, :4], stats[:, 4]
    centres, sizes = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:].max(axis=1)
    is_letter = (sizes >= SMALLEST_LETTER) & (sizes < min(ink.shape) / 3) & (areas > 0.04 * sizes**2)
    is_letter[0] = False
    kept = np.flatnonzero(is_letter)
    columns, rows = centres[kept].astype(int).T
    distances = np.where(taken[rows, columns], np.inf, away[rows, columns] / sizes[kept])
    nearest = np.argsort(distances, kind="stable")[: min(_MOST_LETTERS, np.count_nonzero(distances < _FURTHEST))]
    kept, is_lit = kept[nearest], distances[nearest] < 0.5
    boxes, centres, sizes = boxes[kept], centres[kept], sizes[kept]

    def is_enough(letters: list[int]) -> bool:
        return len(letters) >= _FEWEST_IN_A_CHAIN and is_lit[letters].sum() >= _FEWEST_LIT

    def chain(words: Sequence[Sequence[int]], *, is_stacked: bool) -> Chain:
        order = [each for word in words for each in word]
        shapes = (
            labels[y : y + h, x : x + w] == label for label, (x, y, w, h) in zip(kept[order], boxes[order], strict=True)
        )
        ends = frozenset((np.cumsum([len(word) for word in words]) - 1).tolist())
        return Chain(centres[order], sizes[order], tuple(shapes), ends, is_stacked, int(is_lit[order].sum()))

    if not is_enough(list(range(len(kept)))):
        return
    for group in _side_by_side(_columns(centres, boxes[:, 2:]), centres, sizes):
        if is_enough([each for column in group for each in column]):
            yield chain([word for column in group for word in _words(column, centres)], is_stacked=True)
    for path in _curves(centres, sizes):
        if is_enough(path) and not _is_level(centres[path], float(sizes[path].mean())):
            yield chain(_words(path, centres), is_stacked=False)


def _columns(centres: Array, extents: Array) -> list[list[int]]:
    """Each from the top down. A letter that stands alone is a column too, but one in a word across is in none."""
    (dx, dy), (widths, heights) = np.abs(centres[:, None] - centres).T, extents.T
    taller, shorter = np.maximum.outer(heights, heights), np.minimum.outer(heights, heights)
    is_alike = (taller < 1.8 * shorter) & ~np.eye(len(centres), dtype=bool)
    is_beside = is_alike & (dy < 0.4 * taller) & (dx - np.add.outer(widths, widths) / 2 < 0.22 * taller)
    is_free = ~is_beside.any(axis=1) & (widths < 1.9 * heights)
    is_next = is_alike & np.outer(is_free, is_free) & (dx < 0.3 * taller) & (dy > 0.8 * shorter) & (dy < _DOWN * taller)
    paths = _paths(centres, is_next)
    return [sorted(path, key=lambda each: centres[each, 1]) for path in paths if is_free[path[0]]]


def _side_by_side(columns: list[list[int]], centres: Array, sizes: Array) -> Iterator[list[list[int]]]:
    """Groups of columns that make one text, from left to right."""
    if not columns:
        return
    columns = sorted(columns, key=lambda column: centres[column[0], 0])
    letters, lengths = np.concatenate(columns), np.array([len(column) for column in columns])
    starts, is_waiting = lengths.cumsum() - lengths, np.ones(len(columns), bool)
    places, mean_sizes = centres[letters[starts], 0], np.add.reduceat(sizes[letters], starts) / lengths
    while lengths[is_waiting].max(initial=0) >= 3:
        longest = int((lengths * is_waiting).argmax())
        size, rows = mean_sizes[longest], centres[columns[longest], 1]
        off_level = np.minimum.reduceat(np.abs(centres[letters, 1:] - rows).min(axis=1), starts)
        # A lone island is more often a speck than a word, so it must be level with a letter.
        is_abreast = off_level < np.where(lengths > 1, size, 0.25 * size)
        alike = np.flatnonzero(is_waiting & is_abreast & (mean_sizes > 0.65 * size) & (mean_sizes < 1.55 * size))
        runs = np.split(alike, np.flatnonzero(np.diff(places[alike]) > _FURTHEST * size) + 1)
        group = next(run for run in runs if longest in run)
        is_waiting[group] = False
        yield [columns[number] for number in group]


def _curves(centres: Array, sizes: Array) -> list[list[int]]:
    """Each from left to right, or from the top down if it is steep."""
    larger, smaller = np.maximum.outer(sizes, sizes), np.minimum.outer(sizes, sizes)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    paths = _paths(centres, (larger < 2 * smaller) & (distances > 0.25 * smaller) & (distances < _ALONG * larger))
    return [path if (centres[path[-1]] - centres[path[0]]) @ (2, 1) >= 0 else path[::-1] for path in paths]


def _paths(centres: Array, may_join: Array) -> list[list[int]]:
    """Joins the nearest first, into paths that neither branch nor turn sharply."""
    points = [complex(x, y) for x, y in centres.tolist()]
    by_end = {number: [number] for number in range(len(points))}
    pairs = np.argwhere(np.triu(may_join, 1))
    for a, b in pairs[np.argsort(np.hypot(*(centres[pairs[:, 0]] - centres[pairs[:, 1]]).T), kind="stable")].tolist():
        if a not in by_end or b not in by_end or by_end[a] is by_end[b]:
            continue
        before = by_end[a] if by_end[a][-1] == a else by_end[a][::-1]
        after = by_end[b] if by_end[b][0] == b else by_end[b][::-1]
        step = points[b] - points[a]
        # Over two letters, since tall and short ones make a path zigzag.
        headings = points[a] - points[before[-3:][0]], points[after[:3][-1]] - points[b]
        if all(abs(cmath.phase(heading / step)) < _SHARPEST_TURN for heading in headings if heading):
            del by_end[a], by_end[b]
            by_end[before[0]] = by_end[after[-1]] = before + after
    return [path for end, path in by_end.items() if end == path[0]]


def _words(path: list[int], centres: Array) -> list[list[int]]:
    if len(path) < 3:
        return [path]
    steps = np.hypot(*np.diff(centres[path], axis=0).T)
    return [word.tolist() for word in np.split(path, np.flatnonzero(steps > 1.45 * np.median(steps)) + 1)]


def _is_level(centres: Array, size: float) -> bool:
    width, height = np.ptp(centres, axis=0)
    off_line = np.ptp((centres - centres[0]) @ (_unit(centres[-1] - centres[0])[::-1] * (-1, 1)))
    return bool(off_line < 0.7 * size and height < 0.7 * size + width * math.tan(_LEVEL))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def _evenly(points: Array) -> Array:
    """The same path, with a point for each pixel of its length."""
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    return np.stack([np.interp(np.arange(along[-1]), along, each) for each in points.T], axis=1)
