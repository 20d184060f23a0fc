"""The models together: a text or a picture in, scores out. A picture's OCR and its encoding overlap."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from PIL import Image

from inference.arrays import Array
from inference.budget import UNMETERED, VIEW, Budget
from inference.bundle import HeadSpec
from inference.categories import Category
from inference.clip import Clip, clip_pixels
from inference.heads import Evidence, Head
from inference.interpret.prompts import interpreter_name, is_same
from inference.judgement import CLASSES, Part, Seen, derive_class
from inference.ocr.reader import Caption, Reader
from inference.ocr.shapes import OcrGraph
from inference.pictures.decode import Frame, as_shown
from inference.pictures.gate import Gate
from inference.pictures.header import Size
from inference.pictures.pdq import Look, pdq
from inference.runtime import Runtime
from inference.text.scorer import TextScorer, TextScores
from inference.text.tokens import Normalised

Categories = Mapping[str, Category]


@dataclass(frozen=True)
class _View:
    """All that is kept of a frame once it is read: small, whatever the picture's size."""

    caption: Caption
    pixels: Array
    features: Future[Array]
    frame: int


class Models:
    """Its methods may be called from many threads, but not from the runtime's pool, which does their work."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        loading = runtime.pool.submit(partial(TextScorer, runtime)) if runtime.device == "cpu" else None
        self.reader = Reader(partial(OcrGraph.open, runtime), runtime.settings.tesseract, partial(self._spread, "ocr"))
        self.clip = Clip(runtime)
        self.text_scorer = loading.result() if loading else TextScorer(runtime)
        self._normalise = self.text_scorer.normalise
        older_scorer = cache(partial(TextScorer, runtime))

        def head(spec: HeadSpec) -> Head:
            needs_older = spec.reads_text_features and spec.text_version != runtime.bundle.manifest.text_version
            return Head(runtime, self.clip, spec, older_scorer(spec.text_version) if needs_older else self.text_scorer)

        specs, interpreter = runtime.bundle.manifest.heads, interpreter_name(runtime.settings.interpreter_model or "")
        self.heads = {spec.score_name: head(spec) for spec in specs if not spec.interpreter}
        # Another model's interpretations read differently, and a head's score for them would mean nothing.
        fitting = (spec for spec in specs if spec.interpreter and is_same(spec.interpreter, interpreter))
        self.interpreted = next(map(head, fitting), None)
        # One more than there are cores, so that none idles between two pictures.
        self.gate = Gate(runtime.cores + 1 if runtime.device == "cpu" else 2 * runtime.cores)
        self._blank_pixels = np.zeros((self.clip.spec.size, self.clip.spec.size, 3), np.uint8)
        warming = self.clip.encoder.submit([self._blank_pixels])
        self.text_scorer.score([self._normalise("kya haal hai").text()])  # Loads the dictionaries too.
        self._blank_features = np.zeros_like(warming[0].result())

    def texts(self, texts: Sequence[str], budget: Budget = UNMETERED) -> list[Part]:
        """Raises `OverBudget` unless all of them fit."""
        normalised = [self._normalise(text) for text in texts]
        read = self.text_scorer.score([text.text() for text in normalised], budget)
        return [self._scored(*each, None, {}) for each in zip(texts, normalised, read, strict=True)]

    def text(self, text: str, allowance: float) -> Seen:
        """As much of it as fits."""
        budget, normalised = Budget(allowance), self._normalise(text)
        part = self._scored(text, normalised, self.text_scorer.score_what_fits(normalised.text(), budget), None, {})
        return Seen((part,), cost=budget.spent, is_whole=not budget.is_overdrawn)

    def picture(self, frames: Iterable[Frame | None], weight: int, categories: Categories, allowance: float) -> Seen:
        """Hashes every frame, and scores those that fit. `weight` is for the gate; a `None` is a pause in decoding."""
        budget, looks, sizes, read = Budget(allowance), [], [], []
        steps = self._prepared(frames)
        with self.gate.admitting(weight):
            while (step := next(self._spread("decode", lambda steps: next(steps, None), [steps]))) is not None:
                for number, shown, size, look, pixels in step:
                    looks.append(look)
                    sizes.append(size)
                    budget.charge(VIEW)
                    if not budget.is_overdrawn:
                        (features,) = self.clip.encoder.submit([pixels])
                        caption = self.reader.read(shown, budget).enlarged(size[0] / shown.width)
                        text = self._normalise(caption.text)
                        scores = self.text_scorer.score_what_fits(text.text(), budget)
                        read.append((caption.text, text, scores, _View(caption, pixels, features, number)))
        parts = tuple(self._scored(*each, categories) for each in read)
        return Seen(parts, sizes[0], tuple(looks), budget.spent, not budget.is_overdrawn)

    def evidence(self, frame: Image.Image, caption: str) -> Evidence:
        """Of a frame that has been read already."""
        pixels, text = clip_pixels(frame, self.clip.spec), self._normalise(caption)
        (read,), (picture_features,) = self.text_scorer.score([text.text()]), self.clip.pictures([pixels])
        return Evidence(caption, text, read.features, pixels, picture_features)

    def weigh(self, evidence: Evidence, interpretations: Sequence[str]) -> Array:
        """The `interpreted` score of one meme, under each of the interpretations."""
        assert self.interpreted is not None
        probabilities = self.interpreted.probabilities(
            [replace(evidence, interpretation=each) for each in interpretations]
        )
        return np.asarray(probabilities[:, 1:].sum(axis=1))

    def _spread(self, stage: str, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return self._runtime.pool.map(self._runtime.stopwatch(stage)(work), items)

    def _prepared(self, frames: Iterable[Frame | None]) -> Iterator[list[tuple[int, Image.Image, Size, Look, Array]]]:
        numbers = itertools.count()
        for frame in frames:
            if frame is None:
                yield []
                continue
            number, (image, size) = next(numbers), frame
            yield [(number, shown, size, pdq(shown), clip_pixels(shown, self.clip.spec)) for shown in as_shown(image)]

    def _scored(
        self, written: str, text: Normalised, read: TextScores, view: _View | None, categories: Categories
    ) -> Part:
        picture = (view.pixels, view.features.result()) if view else (self._blank_pixels, self._blank_features)
        evidence = Evidence(written, text, read.features, *picture)
        with self._runtime.stopwatch("score"):
            scores = {name: score if text.tokens else 0.0 for name, score in read.by_name.items()}
            scores |= {name: float(c.score(evidence.picture_features)) for name, c in categories.items()}
            return self._part(view, evidence, scores)

    def _part(self, view: _View | None, evidence: Evidence, scores: dict[str, float]) -> Part:
        post_class = None
        for name, head in self.heads.items():
            if view or head.spec.judges_text:
                (probabilities,) = head.probabilities([evidence])
                scores[name] = float(probabilities[1:].sum())
                if set(head.spec.classes) == set(CLASSES):
                    post_class = CLASSES[CLASSES.index(head.spec.classes[probabilities.argmax()])]
        if not all(map(math.isfinite, scores.values())):  # NaN passes every threshold, and would be allowed.
            raise FloatingPointError("a model gave a score that is not a number")
        scores = {name: round(value, 4) for name, value in scores.items()}
        caption, frame = (view.caption, view.frame) if view else (Caption(), 0)
        return Part(caption, evidence, scores, post_class or derive_class(scores), frame, evidence.text.language)
