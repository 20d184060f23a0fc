"""PaddleOCR's two models: one finds lines, the other reads a line."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from inference.arrays import Array
from inference.budget import LINE, RECOGNISED_PIXEL, SEARCHED_PIXEL, Budget
from inference.languages.catalogue import is_one_word
from inference.ocr.jobs import Job
from inference.ocr.lines import Line
from inference.ocr.shapes import OcrGraph

_LINE_HEIGHT = 48
_SKIMMED_HEIGHT, _SKIMMED_WIDTH, _SKIMMED_MARGIN = 32, 0.82, 0.05
_TALLEST_PANEL = 1400
_LARGEST_PANEL = 1_400_000
_WIDEST_LINE = 2400
# The recogniser is shy of spaces between tight capitals: one that it merely suspects is usually there.
_SPACE_PROBABILITY = 0.1


def as_input(pixels: Array, width: int, height: int) -> Array:
    shrinking = len(pixels) / height
    # Averaging areas is the slowest, and only matters where a stroke could fall between two samples.
    method = cv2.INTER_AREA if shrinking > 1.5 else cv2.INTER_LINEAR if shrinking > 1 else cv2.INTER_CUBIC
    resized = cv2.resize(pixels, (width, height), interpolation=method)
    return np.stack(cv2.split(resized)[::-1])[None]


@dataclass(frozen=True)
class Found:
    lines: list[Line]
    likelihood: Array
    """Of lettering, out of 255, over the whole picture at a smaller size. It also shows what fits no rectangle."""


class Detector:
    def __init__(self, graph: OcrGraph) -> None:
        self._graph = graph
        self._boxes = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)

    def find(self, pixels: Array, scale: float, budget: Budget) -> Job[Found]:
        """A tall strip goes in overlapping panels: in one piece, the model overlooks its sparse text."""
        height = len(pixels)
        # The model takes 200 bytes a pixel, so a wide picture goes in panels too.
        tallest = min(_TALLEST_PANEL, _LARGEST_PANEL / min(8192, pixels.shape[1] * scale))
        step = math.ceil(height / math.ceil(height * scale / tallest))
        lines, maps = [], []
        for start in range(0, height, step):
            top, bottom = max(0, start - step // 8), start + step + step // 8
            found = yield from self._find_in(pixels[top:bottom], scale, budget)
            lines += [replace(line, y=line.y + top) for line in found.lines if start <= line.y + top < start + step]
            rows = len(found.likelihood) / (min(bottom, height) - top)
            maps.append(found.likelihood[int((start - top) * rows) : math.ceil((start + step - top) * rows)])
        return Found(lines, np.vstack(maps))

    def _find_in(self, pixels: Array, scale: float, budget: Budget) -> Job[Found]:
        height, width = pixels.shape[:2]
        size = [min(8192, max(32, 32 * round(side * scale / 32))) for side in (width, height)]
        budget.spend(SEARCHED_PIXEL * math.prod(size))
        (likelihood,) = yield self._graph, as_input(pixels, *size)
        boxes, _ = self._boxes(likelihood, (height, width))
        return Found([Line.around(each.astype(float)) for each in boxes], (likelihood[0, 0] * 255).astype(np.uint8))


class Recogniser:
    def __init__(self, graph: OcrGraph) -> None:
        self._graph = graph
        self._alphabet = ["", *graph.any_size.metadata("character").removesuffix("\n").split("\n"), " "]
        # Training reads with the recogniser as PaddleOCR ships it.
        self._skimmed_height = _LINE_HEIGHT if graph.any_size.input_shape[2] == _LINE_HEIGHT else _SKIMMED_HEIGHT

    def read(self, crop: Array, tally: Budget) -> Job[tuple[str, float]]:
        """The text of one upright line, and the mean probability of its characters."""
        return self._read(crop, crop.shape[1] * _LINE_HEIGHT / crop.shape[0], _LINE_HEIGHT, tally)

    def skim(self, crop: Array, tally: Budget) -> Job[tuple[str, float]]:
        """The same from little over half the pixels, which is what the model's time goes by."""
        margin = round(_SKIMMED_MARGIN * len(crop))
        width = _SKIMMED_WIDTH * crop.shape[1] * _LINE_HEIGHT / crop.shape[0]
        return self._read(crop[margin : len(crop) - margin], width, self._skimmed_height, tally)

    def _read(self, crop: Array, width: float, height: int, tally: Budget) -> Job[tuple[str, float]]:
        columns = min(_WIDEST_LINE, 8 * math.ceil(max(16, width) / 8))
        tally.charge(LINE + RECOGNISED_PIXEL * columns * height)
        outputs = yield self._graph, as_input(crop, columns, height)
        if len(outputs) == 1:  # PaddleOCR's own graph gives every character's likelihood.
            outputs = [outputs[0].max(axis=2), outputs[0].argmax(axis=2), outputs[0][:, :, -1]]
        (likelihood,), (best,), (space,) = outputs
        starts = (best != 0) & (best != np.r_[0, best[:-1]])
        suspected = (best == 0) & (space > _SPACE_PROBABILITY)
        text = "".join(" " if suspected[i] else self._alphabet[best[i]] for i in np.flatnonzero(starts | suspected))
        letters = starts & (best != len(self._alphabet) - 1)
        return _mended(text.split()), float(likelihood[letters].mean()) if letters.any() else 0.0


def _mended(runs: list[str]) -> str:
    """Join the runs of letters into a line, with no space where one would split a word."""
    words = runs[:1]
    for run in runs[1:]:
        if is_one_word(words[-1].lower(), run.lower()):
            words[-1] += run
        else:
            words.append(run)
    return " ".join(words)
