"""Devanagari, which PaddleOCR's bundled recogniser lacks, through Tesseract."""

import os
import subprocess
from functools import cached_property

import cv2
import numpy as np

from inference.arrays import Array
from inference.ink import find_ink
from inference.ocr.lines import Line
from inference.text.hindi import DEVANAGARI
from inference.text.lookalikes import visible

_MARGIN = 0.25
_HEIGHT = 72


def letters_of(line: Line, pixels: Array) -> Array | None:
    """The line's letters alone, at a size that suits Tesseract, which outlines and photographs confuse."""
    crop = line.crop(pixels, _MARGIN)
    crop = cv2.resize(crop, None, fx=_HEIGHT / line.height, fy=_HEIGHT / line.height, interpolation=cv2.INTER_CUBIC)
    ink = find_ink(crop, round(_MARGIN * _HEIGHT * 0.6))
    return ink.mask if ink else None


def has_headline(letters: Array) -> bool:
    """Whether the letters hang from a bar: unbroken runs, longer than a Latin letter is wide, near the top."""
    rows = np.flatnonzero(letters.mean(axis=1) > 0.05)
    if len(rows) < 8:
        return False
    run = np.ones((1, round(1.1 * len(rows))), np.uint8)
    thickened = cv2.dilate(letters.astype(np.uint8), np.ones((3, 1), np.uint8))
    bars = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, run).sum(axis=1) / letters.any(axis=0).sum()
    middle = rows[len(rows) // 2]
    return bool(bars[:middle].max() > 0.2 + bars[middle:].max())


class Tesseract:
    def __init__(self, program: str) -> None:
        self._program = program

    @cached_property
    def available(self) -> bool:
        try:
            return "hin" in self._run("--list-langs").split()
        except (OSError, subprocess.SubprocessError):
            return False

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
