"""Reads lettering that is stacked in columns or follows a curve, of which the detector boxes only scraps."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import cv2
import numpy as np

from inference.arrays import Array
from inference.budget import CHAIN, CHAINED_PIXEL, CROPPED_PIXEL, Budget
from inference.lettering.ink import palette
from inference.ocr.chains import SMALLEST_LETTER, Chain, chains_in
from inference.ocr.jobs import Job
from inference.ocr.legibility import SURE, is_legible, word_share
from inference.ocr.lines import Line
from inference.ocr.paddle import Recogniser
from inference.pictures.scaling import panel_side

_SIDE, _MOST_PIXELS, _LONGEST_SIDE = 720, 2_000_000, 8_000
# The least and the most that a letter's pixels may differ from its colour, out of 255.
_TOLERANCES = 6, 56
# Half of the likelihood that makes a line, since the detector is in doubt over curves.
_FAINTEST = 40
_WORD_OR_TWO = 12
# A letter's size, as a share of the picture's shorter side.
_PROMINENT = 0.025
_MOST_TRIED = 8
_LEVEL = math.radians(6)
_SURE_OF_WORDS = 0.8


@dataclass(frozen=True)
class Mended:
    lines: list[Line]
    """The picture's lines, with each bent one that was read in place of its scraps."""
    unclear: Sequence[Line] = ()
    """The bounds of the bent lettering that was not understood."""
    unread: bool = False
    """Some of that is as prominent as a caption."""


@dataclass(frozen=True)
class _Reading:
    chain: Chain
    text: str
    confidence: float

    @property
    def merit(self) -> float:
        """About how many letters of real words it has."""
        return len(_letters(self.text)) * word_share(self.text) * self.confidence

    @property
    def is_understood(self) -> bool:
        letters = _letters(self.text)
        is_whole = len(letters) >= max(4, 0.65 * len(self.chain.sizes)) and len(set(letters)) >= 3
        return is_whole and self.confidence >= _SURE_OF_WORDS and word_share(self.text) >= 0.6

    @property
    def is_lettering(self) -> bool:
        """Leaves, beads and windows make chains too, but the recogniser is sure of few different letters in them."""
        if self.confidence >= SURE and 2 * sum(map(str.isdigit, self.text)) > len(self.text.replace(" ", "")):
            return False  # Such as the numbers of a list.
        return self.chain.looks_typeset or (len(set(_letters(self.text))) >= 5 and self.confidence >= SURE)

    def is_part_of(self, letters: str) -> bool:
        return self.confidence >= SURE and len(own := _letters(self.text)) >= 5 and own in letters


def read_bent(
    recogniser: Recogniser, pixels: Array, likelihood: Array, lines: Sequence[Line], budget: Budget
) -> Job[Mended]:
    """Looks for letters wherever the detector saw more than the level `lines` that were read.

    `likelihood` is the detector's map of lettering, out of 255.
    """
    height, width = pixels.shape[:2]
    scale = min(1, _SIDE / panel_side(width, height), math.sqrt(_MOST_PIXELS / (width * height)))
    scale = min(scale, _LONGEST_SIDE / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    scaled = {line: line.enlarged(scale) for line in lines}
    settled = [scaled[line] for line in lines if _is_settled(line)]
    small_print = [line for line in scaled.values() if line.height < 2 * SMALLEST_LETTER < line.width]
    loose = (cv2.resize(likelihood, size) > _FAINTEST) & (_filled(size, settled + small_print) == 0)
    if np.count_nonzero(loose[::2, ::2]) < SMALLEST_LETTER**2:
        return Mended(list(lines))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
    # A word or two may be the level top of an arc.
    taken = _filled(size, [line for line in settled if line.devanagari or len(line.text) > _WORD_OR_TWO])
    sure = [scaled[line] for line in lines if _is_word(line)]
    chains = [each for each in _chains(small, loose, taken, budget) if not _was_read(each, sure)]
    readings = yield from _read_likeliest(recogniser, chains, small, budget)
    understood: list[_Reading] = []
    for reading in sorted(readings, key=lambda each: -each.merit):
        if reading.is_understood and _left_over(reading.chain, understood, ()) >= 3:
            understood.append(reading)
    kept = [line for line in lines if not any(_is_scrap(scaled[line], each) for each in understood)]
    words = [scaled[line] for line in kept if _is_word(line)]
    known = _letters("".join(line.text for line in words))
    doubted = (each for each in readings if each.is_lettering and not each.is_part_of(known))
    unread = [each.chain for each in doubted if _left_over(each.chain, understood, words) >= 5]
    return Mended(
        kept + [replace(_bounds(each.chain, scale), text=each.text, confidence=each.confidence) for each in understood],
        [_bounds(each, scale) for each in unread],
        any(each.size >= _PROMINENT * min(size) for each in unread),
    )


def _is_word(line: Line) -> bool:
    is_sure = line.confidence >= SURE and len(line.text) >= 3
    return is_legible(line) and (is_sure or word_share(line.text) >= 0.6)


def _is_settled(line: Line) -> bool:
    """Whether it is level and was read. A row across several columns reads as letters, but not as words."""
    words = line.text.split()
    is_spaced_out = len(words) > 1 and sum(map(len, words)) < 1.5 * len(words)
    is_plain = abs(line.angle) < _LEVEL and line.width > 1.3 * line.height
    return line.devanagari or (
        is_plain
        and _is_word(line)
        and not is_spaced_out
        and (word_share(line.text) >= 0.5 or len(line.text) > _WORD_OR_TWO)
    )


def _filled(size: tuple[int, int], lines: Sequence[Line]) -> Array:
    mask = np.zeros(size[::-1], np.uint8)
    for line in lines:
        corners = cv2.boxPoints(((line.x, line.y), (line.width, line.height), math.degrees(line.angle)))
        cv2.fillConvexPoly(mask, corners.round().astype(np.int32), (1,))
    return mask


def _chains(pixels: Array, loose: Array, taken: Array, budget: Budget) -> Iterator[Chain]:
    away = cv2.distanceTransform((~loose).astype(np.uint8), cv2.DIST_L2, 3)
    for ink in _inks(pixels, loose):
        budget.spend(CHAINED_PIXEL * ink.size)
        for chain in chains_in(ink, taken, away):
            budget.spend(CHAIN)
            yield chain


def _inks(pixels: Array, loose: Array) -> Iterator[Array]:
    """A mask of each colour that the letters may have, and one of all but a plain background, for letters of many."""
    seen = pixels[::2, ::2][loose[::2, ::2]]
    contrast = np.ptp(np.percentile(seen[:: max(1, len(seen) // 2000)], (2, 98), axis=0), axis=0).max()
    tolerance = float(np.clip(0.45 * contrast, *_TOLERANCES))
    for colour in palette(seen, tolerance):
        ink = cv2.inRange(pixels, colour - tolerance, colour + tolerance)
        yield ink if cv2.countNonZero(ink) < 0.6 * ink.size else cv2.bitwise_not(ink)


def _was_read(chain: Chain, words: Sequence[Line]) -> bool:
    """Whether it runs through straight lines that all lean alike, which need no help to be put in order."""
    holding = {line: held for line in words if (held := _inside(chain.centres, line)).any()}
    if not holding or np.any(list(holding.values()), axis=0).mean() < 0.85:
        return False
    angles = [line.angle for line in holding]
    return len(angles) == 1 or (max(angles) - min(angles) < _LEVEL and abs(angles[0]) < 1)


def _read_likeliest(
    recogniser: Recogniser, chains: Sequence[Chain], pixels: Array, budget: Budget
) -> Job[list[_Reading]]:
    """The others get no text, so that decoys cannot make lettering pass."""
    readings: list[_Reading] = []
    for chain in sorted(chains, key=lambda each: -each.lit * each.size):
        if len(readings) >= _MOST_TRIED:
            readings.append(_Reading(chain, "", 0.0))
        elif not any(_near(chain.centres, each.chain).mean() > 0.8 for each in readings if each.is_understood):
            readings.append((yield from _read(recogniser, chain, pixels, budget)))
    return readings


def _read(recogniser: Recogniser, chain: Chain, pixels: Array, budget: Budget) -> Job[_Reading]:
    """Tries each way that the letters may stand, until one makes words."""
    strips = [chain.upright()]
    if not chain.is_stacked:
        band = chain.unbent(pixels)
        strips = [band, band[::-1, ::-1], *strips]
    readings = []
    for strip in strips:
        text, confidence = yield from recogniser.skim(strip, budget)
        budget.spend(CROPPED_PIXEL * strip.shape[0] * strip.shape[1])
        readings.append(_Reading(chain, text, confidence))
        if readings[-1].is_understood and readings[-1].confidence >= SURE:
            break
    return max(readings, key=lambda each: (each.is_understood, each.is_lettering, each.merit, each.confidence))


def _near(points: Array, chain: Chain) -> Array:
    return np.asarray(np.linalg.norm(points[:, None] - chain.centres, axis=2).min(axis=1) < 0.8 * chain.size)


def _inside(points: Array, line: Line) -> Array:
    cos, sin = math.cos(line.angle), math.sin(line.angle)
    along, across = np.abs((points - (line.x, line.y)) @ [[cos, -sin], [sin, cos]]).T
    return np.asarray((along < line.width / 2) & (across < line.height / 2))


def _left_over(chain: Chain, understood: Sequence[_Reading], lines: Sequence[Line]) -> int:
    """How many of its letters were not read in some other way."""
    read = [_near(chain.centres, each.chain) for each in understood] + [_inside(chain.centres, each) for each in lines]
    return len(chain.centres) - int(np.any(read, axis=0).sum())


def _is_scrap(line: Line, reading: _Reading) -> bool:
    """Whether the reading takes the line's place. A word that it lacks is never dropped."""
    if not (held := int(_inside(reading.chain.centres, line).sum())):
        return False
    if not _is_word(line):
        return held >= 0.4 * line.width / line.height
    own = _letters(line.text)
    same = SequenceMatcher(None, own, _letters(reading.text), autojunk=False).get_matching_blocks()
    return sum(block.size for block in same) >= (1 if word_share(line.text) == 1 else 0.6) * len(own)


def _bounds(chain: Chain, scale: float) -> Line:
    low, high = chain.centres.min(axis=0), chain.centres.max(axis=0)
    (x, y), (width, height) = ((low + high) / 2).tolist(), (high - low + 1.3 * chain.size).tolist()
    return Line(x, y, width, height, bent=True).enlarged(1 / scale)


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]", "", text.casefold())
