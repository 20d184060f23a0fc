"""Reads a picture: a fast first pass, and more effort only on lines that need it."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from inference import limits
from inference.arrays import Array
from inference.ocr import devanagari, prepare
from inference.ocr.legibility import LEGIBLE, SURE, has_unread_caption, is_legible
from inference.ocr.lines import Line, blocks
from inference.ocr.paddle import Detector, Recogniser
from inference.ocr.shapes import OcrGraph
from inference.text import english, hindi

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
_SURE_OF_A_SKIM = 0.96
_SMALL_LINE = 13
_PLAIN_WORD = re.compile(r"(?<![\w#@/.])[A-Za-z]{5,}\b(?![@/]|\.[a-z])")


@dataclass(frozen=True)
class Caption:
    lines: tuple[Line, ...] = ()
    unread: bool = False
    """There is prominent lettering that no recogniser could read."""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    def enlarged(self, factor: float) -> "Caption":
        return replace(self, lines=tuple(line.enlarged(factor) for line in self.lines))


class Reader:
    def __init__(self, open_graph: Callable[[str], OcrGraph], tesseract: str, spread: Spread = map) -> None:
        """`spread` is a `map` that may use several cores. All the heavy work goes through it."""
        self._detector = Detector(open_graph("ocr-detect"))
        self._recogniser = Recogniser(open_graph("ocr-recognise"))
        self._spread = spread
        self.tesseract = devanagari.Tesseract(tesseract)

    def read(self, image: Image.Image) -> Caption:
        pixels = np.asarray(image)
        (found,) = self._spread(self._find, [pixels])
        lines = self._read_lines(found, pixels)
        if any(line.devanagari for line in lines):
            # The detector breaks large Devanagari into pieces and drops some. It does better on smaller copies.
            scales = [prepare.detection_scale(*image.size, zoom) for zoom in (0.6, 0.45)]
            again = self._spread(lambda scale: self._detector.find(pixels, scale), scales)
            lines = max(lines, *(self._read_lines(each, pixels) for each in again), key=_amount_read)
        ordered = [line for block in blocks([line for line in lines if is_legible(line)]) for line in block]
        if not hindi.is_hindi(" ".join(line.text for line in ordered).lower().split()):
            ordered = [replace(line, text=_PLAIN_WORD.sub(_parted, line.text)) for line in ordered]
        return Caption(tuple(ordered), len(found) > limits.CAPTION_LINES or has_unread_caption(lines, image))

    def _read_lines(self, found: list[Line], pixels: Array) -> list[Line]:
        largest = sorted(found, key=lambda line: -line.height)[: limits.CAPTION_LINES]
        return list(self._spread(lambda line: self._read_line(line, pixels), largest))

    def _find(self, pixels: Array) -> list[Line]:
        height, width = pixels.shape[:2]
        scale = prepare.detection_scale(width, height)
        lines = self._detector.find(pixels, scale)
        # A screenshot's small print survives shrinking only in part.
        if scale < 0.8 and lines and median(line.height for line in lines) * scale < _SMALL_LINE:
            lines = self._detector.find(pixels, min(1.0, prepare.detection_scale(width, height, zoom=2.25)))
        return lines

    def _read_line(self, line: Line, pixels: Array) -> Line:
        crop = line.crop(pixels)
        text, confidence = self._recogniser.skim(crop)
        if LEGIBLE < confidence < _SURE_OF_A_SKIM:
            text, confidence = max((text, confidence), self._recogniser.read(crop), key=lambda reading: reading[1])
        best = replace(line, text=text, confidence=confidence)
        if confidence >= SURE and is_legible(best):
            return best
        letters = devanagari.letters_of(line, pixels) if line.height >= 10 else None
        if letters is not None and devanagari.has_headline(letters):
            text, confidence = self.tesseract.read(letters) if self.tesseract.available else ("", 0.0)
            if text or not self.tesseract.available:
                return replace(line, text=text, confidence=confidence, devanagari=True)
        retries = [(line, prepare.denoise(crop))]
        if abs(line.angle) > 1 or not is_legible(best):
            retries.append((replace(line, angle=line.angle - math.pi), crop[::-1, ::-1]))
        for turned, prepared in retries:
            text, confidence = self._recogniser.read(prepared)
            if confidence > best.confidence + 0.03 and len(text) >= 0.8 * len(best.text):
                best = replace(turned, text=text, confidence=confidence)
        return best


def _amount_read(lines: list[Line]) -> float:
    return sum(len(line.text) * line.confidence for line in lines if is_legible(line))


def _parted(match: re.Match[str]) -> str:
    word, position, parts = match.group(), 0, []
    for piece in english.split_merged(word.lower()):
        parts.append(word[position : position + len(piece)])
        position += len(piece)
    return " ".join(parts)
