"""Devanagari, which PaddleOCR's bundled recogniser lacks, through Tesseract."""

import os
import subprocess
from functools import cached_property

import cv2
import numpy as np

from inference.arrays import Array
from inference.languages.hindi import DEVANAGARI
from inference.lettering.ink import find_ink
from inference.ocr.lines import Line
from inference.text.lookalikes import visible

_MARGIN = 0.25
_HEIGHT = 72
# Both lie under the least that any line of 58 Hindi memes has: 1.7 and 0.43.
_FEWEST_STROKES = 1.6
_LEAST_CROSSED = 0.3


def letters_of(line: Line, pixels: Array) -> Array | None:
    """The line's letters alone, at a size that suits Tesseract, which outlines and photographs confuse."""
    crop = line.crop(pixels, _MARGIN)
    crop = cv2.resize(crop, None, fx=_HEIGHT / line.height, fy=_HEIGHT / line.height, interpolation=cv2.INTER_CUBIC)
    ink = find_ink(crop, round(_MARGIN * _HEIGHT * 0.6))
    return ink.mask if ink else None


def has_headline(letters: Array) -> bool:
    """Whether letters hang from a bar, as those of Devanagari do."""
    rows = _inked_rows(letters)
    return _has_bar(letters, rows) and _has_strokes(letters, rows)


def is_barred_shape(ink: Array) -> bool:
    """Whether it is one piece with a bar on top and no letters under it, such as a shelf."""
    rows, areas = _inked_rows(ink), cv2.connectedComponentsWithStats(ink.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(_has_bar(ink, rows) and areas.max() > 0.9 * areas.sum() and not _has_strokes(ink, rows))


def _inked_rows(letters: Array) -> Array:
    return np.flatnonzero(letters.mean(axis=1) > 0.05)


def _has_bar(letters: Array, rows: Array) -> bool:
    """Unbroken runs, longer than a Latin letter is wide, near the top."""
    if len(rows) < 8:
        return False
    run = np.ones((1, round(1.1 * len(rows))), np.uint8)
    thickened = cv2.dilate(letters.astype(np.uint8), np.ones((3, 1), np.uint8))
    bars = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, run).sum(axis=1) / letters.any(axis=0).sum()
    middle = rows[len(rows) // 2]
    return bool(bars[:middle].max() > 0.2 + bars[middle:].max())


def _has_strokes(letters: Array, rows: Array) -> bool:
    """A gun, a table and a shelf have the bar too, but few strokes below it, or only straight legs.

    Letters have about two strokes for each stretch as long as they are high, and curves that pass under the bar.
    """
    below, inked = letters[rows[len(rows) // 3 :]], letters[:, letters.any(axis=0)]
    strokes = np.percentile(_runs(below), 75) * len(rows) / inked.shape[1]
    return bool(strokes >= _FEWEST_STROKES and (_runs(inked.T) >= 2).mean() >= _LEAST_CROSSED)


def _runs(mask: Array) -> Array:
    """How many separate runs of ink each row has."""
    return np.asarray((mask[:, 1:] & ~mask[:, :-1]).sum(axis=1) + mask[:, 0])


class Tesseract:
    def __init__(self, program: str) -> None:
        self._program = program

    @cached_property
    def available(self) -> bool:
        try:
            return "hin" in self._run("--list-langs").split()
        except (OSError, subprocess.SubprocessError):
            return False

    @cached_property
    def version(self) -> str | None:
        return self._run("--version").partition("\n")[0] if self.available else None

    def read(self, letters: Array) -> tuple[str, float]:
        """The line's text and confidence, or nothing if it is not Devanagari."""
        _, png = cv2.imencode(".png", np.where(letters, 0, 255).astype(np.uint8))
        try:
            table = self._run("stdin", "stdout", "-l", "hin+eng", "--psm", "7", "tsv", stdin=png.tobytes())
        except subprocess.SubprocessError:  # The line then counts as unread.
            return "", 0.0
        rows = [row.split("\t") for row in table.splitlines()[1:]]
        words = [(visible(row[11]).strip(), float(row[10]) / 100) for row in rows if len(row) == 12 and row[11].strip()]
        if not any(DEVANAGARI.search(word) for word, _ in words):
            return "", 0.0
        confidence = np.average([confidence for _, confidence in words], weights=[len(word) for word, _ in words])
        return " ".join(word for word, _ in words), float(confidence)

    def _run(self, *arguments: str, stdin: bytes = b"") -> str:
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        command = [self._program, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, check=True, timeout=20, env=environment)
        return done.stdout.decode()
