"""Reads a picture: a fast first pass, and more effort only on lines that need it."""

import contextlib
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from inference import limits
from inference.arrays import Array
from inference.budget import CROPPED_PIXEL, TESSERACT_LINE, TESSERACT_PIXEL, TRACED_PIXEL, UNMETERED, Budget, OverBudget
from inference.languages.catalogue import ENGLISH, identify, is_listed, language_of
from inference.ocr import devanagari, prepare
from inference.ocr.legibility import LEGIBLE, SURE, has_unread_caption, is_legible
from inference.ocr.lines import Line, blocks
from inference.ocr.paddle import Detector, Recogniser
from inference.ocr.shapes import OcrGraph

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
_SURE_OF_A_SKIM = 0.96
_SMALL_LINE = 13
_WIDEST_TRACED = 150
_TRACED_SQUARE = 72 * 108
"""The pixels that `letters_of` works on, for each line height of a line's width."""


@dataclass(frozen=True)
class Caption:
    lines: tuple[Line, ...] = ()
    unread: bool = False
    """There is prominent lettering that no recogniser could read."""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def text_by_block(self) -> str:
        """`text`, with a line break in place of the space between two panels, bubbles or captions."""
        block_of = {line: number for number, block in enumerate(blocks(self.lines)) for line in block}
        return "\n".join(" ".join(line.text for line in run) for _, run in groupby(self.lines, block_of.get))

    def enlarged(self, factor: float) -> "Caption":
        return replace(self, lines=tuple(line.enlarged(factor) for line in self.lines))


class CaptionReader:
    def __init__(self, open_graph: Callable[[str], OcrGraph], tesseract: str, spread: Spread = map) -> None:
        """`spread` is a `map` that may use several cores. All the heavy work goes through it."""
        self._detector = Detector(open_graph("ocr-detect"))
        self._recogniser = Recogniser(open_graph("ocr-recognise"))
        self._spread = spread
        self.tesseract = devanagari.Tesseract(tesseract)

    def read(self, image: Image.Image, budget: Budget = UNMETERED) -> Caption:
        """Reads the largest lines first. If not all fit the budget, it is left overdrawn."""
        pixels = np.asarray(image)
        found: list[Line] = []
        lines: list[Line] = []
        with contextlib.suppress(OverBudget):
            (found,) = self._spread(lambda whole: self._find(whole, budget), [pixels])
            lines = self._read_lines(found, pixels, budget)
            # The detector breaks large Devanagari into pieces and drops some. It does better on smaller copies.
            for zoom in (0.6, 0.45) if any(line.devanagari for line in lines) else ():
                scale = prepare.detection_scale(*image.size, zoom)
                (again,) = self._spread(partial(self._detector.find, pixels, budget=budget), [scale])
                lines = max(lines, self._read_lines(again, pixels, budget), key=_amount_read)
        ordered = [line for block in blocks([line for line in lines if is_legible(line)]) for line in block]
        words = re.findall(r"[^\s.,!?]+", " ".join(line.text for line in ordered).lower())
        language = language_of(identify(words) or ENGLISH.code)
        ordered = [replace(line, text=language.part_words(line.text, is_listed)) for line in ordered]
        return Caption(tuple(ordered), len(found) > limits.CAPTION_LINES or has_unread_caption(lines, image))

    def _read_lines(self, found: list[Line], pixels: Array, budget: Budget) -> list[Line]:
        def tallied(line: Line) -> tuple[Line, float]:
            tally = Budget()
            return self._read_line(line, pixels, tally), tally.spent

        lines = []
        # They are read side by side but paid for in order, so the same lines fit whichever thread is first.
        for line, cost in self._spread(tallied, sorted(found, key=lambda line: -line.height)[: limits.CAPTION_LINES]):
            lines.append(line)
            budget.charge(cost)
            if budget.is_overdrawn:
                break
        return lines

    def _find(self, pixels: Array, budget: Budget) -> list[Line]:
        height, width = pixels.shape[:2]
        scale = prepare.detection_scale(width, height)
        lines = self._detector.find(pixels, scale, budget)
        # A screenshot's small print survives shrinking only in part.
        if scale < 0.8 and lines and median(line.height for line in lines) * scale < _SMALL_LINE:
            lines = self._detector.find(pixels, min(1.0, prepare.detection_scale(width, height, zoom=2.25)), budget)
        return lines

    def _read_line(self, line: Line, pixels: Array, tally: Budget) -> Line:
        tally.charge(CROPPED_PIXEL * line.width * line.height)
        crop = line.crop(pixels)
        text, confidence = self._recogniser.skim(crop, tally)
        if LEGIBLE < confidence < _SURE_OF_A_SKIM:
            text, confidence = max(
                (text, confidence), self._recogniser.read(crop, tally), key=lambda reading: reading[1]
            )
        best = replace(line, text=text, confidence=confidence)
        if confidence >= SURE and is_legible(best):
            return best
        letters = None
        if line.height >= 10 and line.width <= _WIDEST_TRACED * line.height:
            tally.charge(TRACED_PIXEL * _TRACED_SQUARE * line.width / line.height)
            letters = devanagari.letters_of(line, pixels)
        if letters is not None and devanagari.has_headline(letters):
            tally.charge(TESSERACT_LINE + TESSERACT_PIXEL * letters.size if self.tesseract.available else 0)
            text, confidence = self.tesseract.read(letters) if self.tesseract.available else ("", 0.0)
            if text or not self.tesseract.available:
                return replace(line, text=text, confidence=confidence, devanagari=True)
        retries = [(line, prepare.denoise(crop))]
        if abs(line.angle) > 1 or not is_legible(best):
            retries.append((replace(line, angle=line.angle - math.pi), crop[::-1, ::-1]))
        for turned, prepared in retries:
            text, confidence = self._recogniser.read(prepared, tally)
            if confidence > best.confidence + 0.03 and len(text) >= 0.8 * len(best.text):
                best = replace(turned, text=text, confidence=confidence)
        return best


def _amount_read(lines: list[Line]) -> float:
    return sum(len(line.text) * line.confidence for line in lines if is_legible(line))
