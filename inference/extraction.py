"""Takes a decoded picture apart: each frame is hashed, read and encoded."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
from PIL import Image

from inference import budget
from inference.arrays import Array
from inference.detectors.clip import clip_pixels
from inference.detectors.models import Models
from inference.ocr.jobs import run_on
from inference.ocr.reader import CaptionReader
from inference.parts import Frame, FrameReading, Passage
from inference.pictures.decode import Decoded, as_shown
from inference.pictures.header import Size
from inference.pictures.pdq import FrameHash, pdq
from inference.runtime.cores import Cores


class View(NamedTuple):
    """One frame against one background, hashed and not yet read."""

    number: int
    image: Image.Image
    size: Size
    """The frame's own, which `image` may be smaller than."""
    hash: FrameHash
    pixels: Array


class PictureExtractor:
    def __init__(self, models: Models, cores: Cores) -> None:
        self._clip, self._cores = models.clip, cores
        self.reader = CaptionReader(models.ocr, models.runtime.settings.tesseract, run_on(cores))

    def views(self, frames: Iterable[Decoded | None], *, disguises: bool) -> Iterator[View]:
        """Decode and hash the frames, one at a time. A `None` among them is a pause, for other posts' work."""
        steps = self._steps(frames, disguises)
        while (step := next(self._cores.map("decode", lambda steps: next(steps, None), [steps]))) is not None:
            yield from step

    def frame(self, view: View, known: FrameReading | None) -> Frame:
        """Read and encode a view, unless `known` is its reading. The encoder starts first, to run while OCR does."""
        spent = budget.current().spent
        if known and known.pdq == view.hash.hash:
            encoding, caption = Future[Array](), known.caption
            encoding.set_result(np.frombuffer(known.features, "<f4"))
            budget.current().charge(known.cost)
        else:
            (encoding,) = self._cores.submit([self._clip.request(view.pixels)])
            caption = self.reader.read(view.image).enlarged(view.size[0] / view.image.width)
        words, cost = Passage(caption.text, is_caption=True), budget.current().spent - spent
        return Frame(view.number, view.hash.hash, caption, words, cost, encoding, view.pixels, view.image)

    def _steps(self, frames: Iterable[Decoded | None], disguises: bool) -> Iterator[Sequence[View]]:
        numbers = itertools.count()
        for frame in frames:
            if frame is None:
                yield []
                continue
            number, (image, size) = next(numbers), frame
            yield [
                View(number, each, size, pdq(each, disguises=disguises), clip_pixels(each, self._clip.spec))
                for each in as_shown(image)
            ]
