"""Replaces some words in a line of lettering. The other words keep their pixels, and move aside if they must."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import takewhile

import cv2
import numpy as np
from PIL import Image

from inference.arrays import Array
from inference.lettering.ink import Ink, grown
from inference.lettering.style import Shape, Style, read_style, require_glyphs, set_text

Replacement = tuple[int, int, str]
"""Where the old characters start and end in the line's text, and the new ones."""
_LEAST_SQUEEZE = 0.8
_LONGEST_WORD, _RUN_TOGETHER = 10, 4
# In letter sizes: how much wider a gap may get before the words beside it are moved.
_SLACK = 0.35


@dataclass(frozen=True)
class Room:
    anchor: float
    """The point of the line that stays put as its length changes: 0 is its left end, and 1 its right."""
    width: float


@dataclass(frozen=True)
class Splice:
    erased: Array
    """The pixels of the crop to paint over."""
    patch: Array
    """What to draw then: premultiplied, and centred on the crop."""


@dataclass(frozen=True)
class _Piece:
    """The columns of some old words, and `new` words to take their place, or `None` if they stay."""

    left: int
    right: int
    new: str | None
    gap_before: float


def spliced(crop: Array, ink: Ink, text: str, replacements: Sequence[Replacement], room: Room | None) -> Splice:
    """With no `room`, nothing moves: new words are squeezed into the old ones' place, which is erased whole."""
    style, baseline = read_style(crop, ink, text)
    require_glyphs(style.face, "".join(new for _, _, new in replacements))
    pieces = _pieces(ink.mask, style, text, replacements)
    places, zoom = _laid_out(pieces, style, room)
    margin = math.ceil(room.width) if room else 0
    patch = Image.new("RGBA", (crop.shape[1] + 2 * margin, len(crop)))
    erased, shape = np.zeros_like(ink.mask), Shape.of(ink.mask)
    middle, reach = shape.top + shape.height / 2, style.outline_width + 2 + 0.07 * style.size
    for piece, (left, width) in zip(pieces, places, strict=True):
        if piece.new is None and (left, width) == (piece.left, piece.right - piece.left):
            continue
        letters = np.zeros_like(ink.mask)
        letters[:, piece.left : piece.right] = ink.mask[:, piece.left : piece.right]
        if not room:  # Tracing may have missed some letters.
            letters[round(shape.top) : round(shape.top + shape.height), piece.left : piece.right] = True
        erased |= grown(letters, reach if room else 1.5 * reach)
        if piece.new is None:
            layer, x, y = _cut_out(crop, letters, style), float(piece.left), middle
            stretch, height = width / (piece.right - piece.left), zoom
        elif piece.new:
            layer, x, y = set_text(piece.new, style)
            bearing, natural = _ink_columns(piece.new, style)
            x, y, stretch = x + bearing, y - (baseline - middle), width / natural
            height = min(zoom, stretch / 0.6)
        else:
            continue
        size = max(1, round(layer.width * stretch)), max(1, round(layer.height * height))
        corner = round(margin + left - x * stretch), round(middle - y * height)
        patch.alpha_composite(layer.resize(size, Image.Resampling.LANCZOS), corner)
    return Splice(erased, np.frombuffer(patch.convert("RGBa").tobytes(), np.uint8).reshape(patch.height, -1, 4))


def _cut_out(crop: Array, letters: Array, style: Style) -> Image.Image:
    """The letters with their outline and soft edge, on a clear ground."""
    distance = cv2.distanceTransform((~letters).astype(np.uint8), cv2.DIST_L2, 3)
    opacity = np.clip(style.outline_width + 2.5 + 0.02 * style.size - distance, 0, 1)
    return Image.fromarray(np.dstack([crop, (255 * opacity).astype(np.uint8)]))


def _ink_columns(words: str, style: Style) -> tuple[float, float]:
    """Where the strokes start, from the start of the baseline, and how wide they are."""
    layer, x, _ = set_text(words, replace(style, outline=None, outline_width=0))
    left, _, right, _ = layer.getchannel("A").point(lambda value: 255 * (value > 99)).getbbox() or (0, 0, 1, 0)
    return left - x, right - left


def _laid_out(pieces: Sequence[_Piece], style: Style, room: Room | None) -> tuple[list[tuple[float, float]], float]:
    """The left edge and the width of each piece, and the factor by which the line's height shrinks."""
    old = [(piece.left, piece.right - piece.left) for piece in pieces]
    widths = [
        width if piece.new is None else _ink_columns(piece.new, style)[1] if piece.new else 0
        for piece, (_, width) in zip(pieces, old, strict=True)
    ]
    if not room or all(
        piece.new != "" and _LEAST_SQUEEZE * new <= width <= new + 2 * _SLACK * style.size
        for piece, (_, width), new in zip(pieces, old, widths, strict=True)
    ):
        return [
            (left + max(0, width - new) / 2, min(width, new)) for (left, width), new in zip(old, widths, strict=True)
        ], 1
    lefts, end, gap = [], 0.0, 0.0
    for piece, width in zip(pieces, widths, strict=True):
        gap = max(gap, piece.gap_before) if end else 0
        lefts.append(end + gap)
        if width:
            end, gap = end + gap + width, 0
    length = pieces[-1].right - pieces[0].left
    squeeze = min(1, max(length, room.width) / max(end, 1))
    start = pieces[0].left + room.anchor * (length - end * squeeze)
    # A line that is a little off centre is better than one whose every word has been moved.
    still = (piece.left - left for piece, left in zip(pieces, lefts, strict=True) if piece.new is None)
    nearest = min(still, key=lambda each: abs(each - start), default=start)
    spare = (max(length, room.width) - end) / 2
    if squeeze == 1 and abs(nearest - start) <= max(2, min(spare, style.size) * (room.anchor == 0.5)):
        start = nearest
    places = [(round(start + left * squeeze), width * squeeze) for left, width in zip(lefts, widths, strict=True)]
    return list(places), min(1, squeeze / _LEAST_SQUEEZE)


def _pieces(mask: Array, style: Style, text: str, replacements: Sequence[Replacement]) -> list[_Piece]:
    """The line from left to right, cut at the gaps in its ink that lie where the font says the edits should."""
    ink = mask.sum(axis=0)
    first, last = np.flatnonzero(ink)[[0, -1]].tolist()
    edges = np.flatnonzero(np.diff(ink[first : last + 1] == 0)) + first + 1
    gaps = [(int(left), int(right)) for left, right in edges.reshape(-1, 2)]
    scale = (last - first) / max(style.width_of(text), 1)
    widest = sorted((right - left for left, right in gaps), reverse=True)[: max(1, text.count(" "))]
    space = max(float(np.median(widest or [0])) * (" " in text), 0.15 * style.size + style.outline_width)

    def gap_at(index: int) -> tuple[int, int]:
        if not text[:index].strip() or not text[index:].strip():
            return (last + 1, last + 1) if text[:index].strip() else (first, first)
        ends, starts = len(text[:index].rstrip()), len(text) - len(text[index:].lstrip())
        expected = first + scale * (style.width_of(text[:ends]) + style.width_of(text[:starts])) / 2

        def merit(gap: tuple[int, int]) -> float:
            width, distance = gap[1] - gap[0], abs(sum(gap) / 2 - expected)
            return float(min(1, width / space) + 0.2 * (width > 0) - distance / (1.5 * style.size))

        # Letters that touch leave no gap, and are cut apart where the font says.
        return max([*gaps, (round(expected), round(expected))], key=merit)

    pieces, left, gap = [], first, 0.0
    for start, end, new in _by_word(text, replacements):
        before, after = gap_at(start), gap_at(end)
        if before[0] > left:
            pieces.append(_Piece(left, before[0], None, gap))
        left = max(left, before[1])
        pieces.append(_Piece(left, max(left, after[0]), new, space))
        left, gap = max(left, after[1]), space
    return [*pieces, _Piece(left, last + 1, None, gap)] if left <= last else pieces


def _by_word(text: str, replacements: Sequence[Replacement]) -> list[Replacement]:
    """The same change, as replacements of whole words with their punctuation."""
    changed, position = "", 0
    for start, end, new in sorted(replacements):
        changed, position = changed + text[position:start] + new, max(position, end)
    old, words = list(re.finditer(r"\S+", text)), (changed + text[position:]).split()
    found = []
    for kind, first, last, new_first, new_last in SequenceMatcher(None, [each[0] for each in old], words).get_opcodes():
        if kind == "equal":
            continue
        start = old[first].start() if first < len(old) else len(text)
        end, new = old[last - 1].end() if last > first else start, " ".join(words[new_first:new_last])
        # A long run of letters is several words whose spaces OCR missed, and those that stay are not set again.
        head = _alike_for(text[start:end], new)
        tail = _alike_for(text[start + head : end][::-1], new[head:][::-1])
        head, tail = (count if count >= _RUN_TOGETHER and end - start > _LONGEST_WORD else 0 for count in (head, tail))
        found.append((start + head, end - tail, new[head : len(new) - tail].strip()))
    return found


def _alike_for(one: str, other: str) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))
