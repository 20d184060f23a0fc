"""Reads a picture: a fast first pass, and more effort only on lines that need it."""

import contextlib
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median

import numpy as np
from PIL import Image

from inference import limits
from inference.arrays import Array
from inference.budget import CROPPED_PIXEL, Budget, OverBudget, current
from inference.languages.catalogue import ENGLISH, identify, is_listed, language_of
from inference.ocr import cyrillic, devanagari, prepare
from inference.ocr.bent import read_bent
from inference.ocr.jobs import Job, RunJobs, one_by_one
from inference.ocr.legibility import LEGIBLE, SURE, has_unread_caption, is_legible, may_be_devanagari, unclear_lines
from inference.ocr.lines import Line, blocks
from inference.ocr.paddle import Detector, Found, Recogniser
from inference.ocr.shapes import DETECT, RECOGNISE, OcrGraph
from inference.ocr.tesseract import CYRILLIC, DEVANAGARI, Tesseract, letters_of

_ReadLine = Callable[[Line, Array, Budget], Job[Line]]
_ACCENTED = re.compile("[À-ÖØ-Þ]")
_SURE_OF_A_SKIM = 0.96
_SMALL_LINE = 13
_NARROWEST_WORD = 1.5
"""In line heights. What is narrower and unclear is nearly always a shape, and gets no further tries."""


@dataclass(frozen=True)
class Caption:
    lines: tuple[Line, ...] = ()
    unread: bool = False
    """There is prominent lettering that no recogniser could read."""
    unclear: tuple[Line, ...] = ()
    """What looks like lettering and was not understood, prominent or not. An edited picture must not show it."""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def text_by_block(self) -> str:
        """`text`, with a line break in place of the space between two panels, bubbles or captions."""
        block_of = {line: number for number, block in enumerate(blocks(self.lines)) for line in block}
        return "\n".join(" ".join(line.text for line in run) for _, run in groupby(self.lines, block_of.get))

    def enlarged(self, factor: float) -> "Caption":
        lines, unclear = (tuple(line.enlarged(factor) for line in each) for each in (self.lines, self.unclear))
        return replace(self, lines=lines, unclear=unclear)


class CaptionReader:
    def __init__(self, open_graph: Callable[[str], OcrGraph], tesseract: str, run: RunJobs = one_by_one) -> None:
        """All the heavy work goes through `run`."""
        self._detector = Detector(open_graph(DETECT))
        self._recogniser = Recogniser(open_graph(RECOGNISE))
        self._run = run
        self.tesseract = Tesseract(tesseract)

    def read(self, image: Image.Image) -> Caption:
        """Reads the largest lines first. If not all fit the budget, it is left overdrawn."""
        pixels, budget = np.asarray(image), current()  # The jobs run on other threads, so they are handed it.
        lines: list[Line] = []
        unclear: Sequence[Line] = ()
        is_unread = False
        with contextlib.suppress(OverBudget):
            (found,) = self._run([self._find(pixels, budget)])
            is_unread = len(found.lines) > limits.CAPTION_LINES
            lines = self._read_all(found.lines, pixels, budget)
            # The detector breaks these scripts into pieces and drops some. It does better on smaller copies.
            is_unfamiliar = any(line.devanagari or CYRILLIC.letter.search(line.text) for line in lines)
            for zoom in (0.74, 0.55) if is_unfamiliar else ():
                scale = prepare.detection_scale(*image.size, zoom)
                (again,) = self._run([self._detector.find(pixels, scale, budget)])
                lines = max(lines, self._read_all(again.lines, pixels, budget), key=_amount_read)
            (mended,) = self._run([read_bent(self._recogniser, pixels, found.likelihood, lines, budget)])
            lines, unclear, is_unread = mended.lines, mended.unclear, is_unread or mended.unread
        ordered = [line for block in blocks([line for line in lines if is_legible(line)]) for line in block]
        words = re.findall(r"[^\s.,!?]+", " ".join(line.text for line in ordered).lower())
        language = language_of(identify(words) or ENGLISH.code)
        ordered = [replace(line, text=language.part_words(line.text, is_listed)) for line in ordered]
        return Caption(tuple(ordered), is_unread or has_unread_caption(lines, image), (*unclear_lines(lines), *unclear))

    def _read_lines(self, read: _ReadLine, found: Sequence[Line], pixels: Array, budget: Budget) -> list[Line]:
        def tallied(line: Line) -> Job[tuple[Line, float]]:
            tally = Budget()
            return (yield from read(line, pixels, tally)), tally.spent

        lines, largest = [], sorted(found, key=lambda line: -line.height)[: limits.CAPTION_LINES]
        # They are read side by side but paid for in order, so the same lines fit whichever thread is first.
        for line, cost in self._run(map(tallied, largest)):
            lines.append(line)
            budget.charge(cost)
            if budget.is_overdrawn:
                break
        return lines

    def _read_all(self, found: Sequence[Line], pixels: Array, budget: Budget) -> list[Line]:
        """If a trial line turns out to be Russian, the others are read again too."""
        lines = self._read_lines(self._read_line, found, pixels, budget)
        if budget.is_overdrawn or not self.tesseract.reads(CYRILLIC):
            return lines
        trials = cyrillic.trials(lines, min(pixels.shape[:2]))
        again = self._read_lines(self._read_cyrillic, trials, pixels, budget)
        if not any(map(cyrillic.is_russian, again)):
            return lines
        rest = [line for line in lines if line not in trials]
        return again + self._read_lines(self._read_cyrillic, rest, pixels, budget)

    def _read_cyrillic(self, line: Line, pixels: Array, tally: Budget) -> Job[Line]:
        yield from ()
        # To the first recogniser, Cyrillic often makes more sense upside down.
        upright = replace(line, angle=line.angle + math.pi) if line.angle < -math.pi / 2 else line
        letters = letters_of(upright, pixels, tally)
        text, confidence = ("", 0.0) if letters is None else self.tesseract.read(letters, CYRILLIC, tally)
        again = replace(upright, text=text, confidence=confidence, devanagari=False)
        return again if text and (cyrillic.may_be(line) or cyrillic.is_russian(again)) else line

    def _find(self, pixels: Array, budget: Budget) -> Job[Found]:
        height, width = pixels.shape[:2]
        usual, finer = (prepare.detection_scale(width, height, zoom) for zoom in (1, 1.23))
        # Shrunk by more than half, a large picture could lose its small print without a trace.
        scale = max(usual, min(0.5, finer))
        found = yield from self._detector.find(pixels, scale, budget)
        # A screenshot's small print survives shrinking only in part.
        if scale < 0.65 and found.lines and median(line.height for line in found.lines) * scale < _SMALL_LINE:
            scale = min(1.0, prepare.detection_scale(width, height, zoom=2.75))
            found = yield from self._detector.find(pixels, scale, budget)
        return found

    def _read_line(self, line: Line, pixels: Array, tally: Budget) -> Job[Line]:
        tally.charge(CROPPED_PIXEL * line.width * line.height)
        crop = line.crop(pixels)
        text, confidence = yield from self._recogniser.skim(crop, tally)
        if confidence > LEGIBLE and _ACCENTED.search(text):  # A skim can trim the accents off capitals.
            in_full = yield from self._recogniser.read(crop, tally)
            text, confidence = in_full if in_full[1] >= min(confidence, SURE) else (text, confidence)
        elif LEGIBLE < confidence < _SURE_OF_A_SKIM:
            in_full = yield from self._recogniser.read(crop, tally)
            text, confidence = max((text, confidence), in_full, key=lambda reading: reading[1])
        best = replace(line, text=text, confidence=confidence)
        if confidence >= SURE and is_legible(best):
            return best
        letters = letters_of(line, pixels, tally) if may_be_devanagari(best) else None
        if letters is not None and devanagari.has_headline(letters):
            is_read = self.tesseract.reads(DEVANAGARI)
            text, confidence = self.tesseract.read(letters, DEVANAGARI, tally) if is_read else ("", 0.0)
            if text or not is_read:
                return replace(line, text=text, confidence=confidence, devanagari=True)
        if line.width < _NARROWEST_WORD * line.height:
            return best
        retries = [(line, self._recogniser.read(prepare.denoise(crop), tally))]
        if abs(line.angle) > 1 or not is_legible(best):
            retries.append((replace(line, angle=line.angle - math.pi), self._recogniser.skim(crop[::-1, ::-1], tally)))
        for turned, retry in retries:
            text, confidence = yield from retry
            if confidence > best.confidence + 0.03 and len(text) >= 0.8 * len(best.text):
                best = replace(turned, text=text, confidence=confidence)
        return best


def _amount_read(lines: list[Line]) -> float:
    """Cyrillic counts double, or its Latin look-alikes could win."""
    legible = ((line, 1 + bool(CYRILLIC.letter.search(line.text))) for line in lines if is_legible(line))
    return sum(weight * len(line.text) * line.confidence for line, weight in legible)
