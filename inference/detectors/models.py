"""All the models together: a text or a picture goes in, and scores come out."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import numpy as np
from PIL import Image

from inference.arrays import Array
from inference.budget import UNMETERED, VIEW, Budget, OverBudget
from inference.detectors.categories import Categories
from inference.detectors.clip import Clip, clip_pixels
from inference.detectors.context import GRAPH as CONTEXT_GRAPH
from inference.detectors.context import Context
from inference.detectors.heads import Head
from inference.detectors.results import Evidence, FrameReading, ScoredContent, ScoredPart
from inference.detectors.text_scorer import ScoredText, TextScorer
from inference.ocr.jobs import runner_for
from inference.ocr.reader import Caption, CaptionReader
from inference.ocr.shapes import OcrGraph
from inference.pictures.decode import Frame, as_shown
from inference.pictures.header import Size
from inference.pictures.limiter import DecodeLimiter
from inference.pictures.pdq import FrameHash, pdq
from inference.runtime.bundle import HeadSpec
from inference.runtime.device import Runtime
from inference.scores import CLASSES, HATE, THREAT, class_of, highest
from inference.text.lists.lexicon import Lexicon

_TEXT_BESIDE = 300
"""So many characters at each end of a post's text are judged together with its pictures."""
_MOVED = HATE.name, THREAT.name


@dataclass(frozen=True)
class _Shown:
    """One frame against one background."""

    frame: int
    image: Image.Image
    size: Size
    hash: FrameHash
    pixels: Array


@dataclass(frozen=True)
class _Read:
    """All that is kept of a frame once it is read. It is small, whatever the picture's size."""

    frame: int
    pdq: str
    pixels: Array
    features: Future[Array]
    caption: Caption
    cost: float
    text: ScoredText


def _checked(scores: Mapping[str, float]) -> dict[str, float]:
    if not all(map(math.isfinite, scores.values())):  # NaN passes every threshold, and would be allowed.
        raise FloatingPointError("a model gave a score that is not a number")
    return {name: round(value, 4) for name, value in scores.items()}


class Models:
    """Its methods may be called from many threads, but not from the runtime's pool, which does their work."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        loading = runtime.pool.submit(partial(TextScorer, runtime)) if runtime.device == "cpu" else None
        self.reader = CaptionReader(partial(OcrGraph.open, runtime), runtime.settings.tesseract, runner_for(runtime))
        self.clip = Clip(runtime)
        self.text_scorer = loading.result() if loading else TextScorer(runtime)
        self.context = Context(runtime) if runtime.bundle.has_graph(CONTEXT_GRAPH) else None
        self._older_scorer = cache(partial(TextScorer, runtime))
        specs = runtime.bundle.manifest.heads
        self.heads = {spec.score_name: self.load_head(spec) for spec in specs if not spec.interpreter}
        # One more than there are cores, so that none idles between two pictures.
        self.limiter = DecodeLimiter(runtime.cores + 1 if runtime.device == "cpu" else runtime.posts_at_once)
        self._blank_pixels = np.zeros((self.clip.spec.size, self.clip.spec.size, 3), np.uint8)
        warming = self.clip.encoder.submit([self._blank_pixels])
        self.text_scorer.score(["kya haal hai"])  # Loads the dictionaries too.
        self._blank_features = np.zeros_like(warming[0].result())

    def under(self, lexicon: Lexicon) -> Self:
        """The same models, with a policy's own words."""
        models = copy.copy(self)
        models.text_scorer = self.text_scorer.under(lexicon)
        return models

    def having_read(self, texts: Sequence[str]) -> Self:
        """The same models, after reading short texts in batches. `text` then has little left to do for them."""
        models = copy.copy(self)
        models.text_scorer = self.text_scorer.having_read(texts)
        return models

    def load_head(self, spec: HeadSpec) -> Head:
        """A head that was trained on an older text model gets that model."""
        is_older = spec.text_version != self._runtime.bundle.manifest.text_version
        scorer = self._older_scorer(spec.text_version) if is_older and spec.reads_text_features else self.text_scorer
        return Head(self._runtime, self.clip, spec, scorer)

    def texts(self, texts: Sequence[str], budget: Budget = UNMETERED) -> list[ScoredPart]:
        """Raises `OverBudget` unless all of them fit."""
        return [self._text_part(text) for text in self.text_scorer.score(texts, budget, in_pieces=True)]

    def text(self, text: str, allowance: float) -> ScoredContent:
        """Score as much of a text as fits the allowance."""
        budget = Budget(allowance)
        part = self._text_part(self.text_scorer.score_what_fits(text, budget))
        return ScoredContent((part,), cost=budget.spent, is_whole=not budget.is_overdrawn)

    def picture(
        self,
        frames: Iterable[Frame | None],
        weight: int,
        categories: Categories,
        allowance: float,
        known: Sequence[FrameReading] = (),
        *,
        disguises: bool = False,
    ) -> ScoredContent:
        """Hash every frame, and score those that fit the allowance.

        `weight` is the pixels to reserve with the limiter. A `None` among the frames is a pause in decoding.
        `known` are the readings from an earlier call for the same file, which spare the OCR and the encoder.
        `disguises` adds the hashes that only a block list needs.
        """
        budget, hashes, sizes, read = Budget(allowance), [], [], list[_Read]()
        steps, earlier = self._prepared(frames, disguises), iter(known)
        with self.limiter.admitting(weight):
            while (step := next(self._spread("decode", lambda steps: next(steps, None), [steps]))) is not None:
                for shown in step:
                    hashes.append(shown.hash)
                    sizes.append(shown.size)
                    budget.charge(VIEW)
                    if not budget.is_overdrawn:
                        read.append(self._read(shown, next(earlier, None), budget))
        parts = tuple(self._picture_part(each, categories) for each in read)
        return ScoredContent(parts, sizes[0], tuple(hashes), budget.spent, not budget.is_overdrawn)

    def beside(self, text: str, views: Sequence[ScoredPart], allowance: float) -> ScoredContent:
        """For each view of a picture, only the scores that arise from a post's text together with it."""
        budget, start, end = Budget(allowance), text[:_TEXT_BESIDE], text[-_TEXT_BESIDE:]
        joined = [f"{end} {view.caption.text[:_TEXT_BESIDE]}".rstrip() for view in views]
        wanted = list(dict.fromkeys([start, end, *joined]))
        try:
            scored = dict(zip(wanted, self.text_scorer.score(wanted, budget), strict=True))
        except OverBudget:
            return ScoredContent((), cost=budget.spent, is_whole=False)
        parts = []
        for view, both in zip(views, joined, strict=True):
            assert view.reading is not None
            features = np.frombuffer(view.reading.features, "<f4")
            found = [self._in_context(scored[each], features, view.scores) for each in {start, end, both}]
            found.append({name: scored[both].scores[name] for name in _MOVED if name in scored[both].scores})
            scores = _checked(highest(found))
            parts.append(ScoredPart(scores, class_of(scores), None, None))
        return ScoredContent(tuple(parts), cost=budget.spent)

    def frames(self, frames: Iterable[Image.Image], categories: Categories) -> Sequence[ScoredPart]:
        """Score pictures that are decoded already, with no budget."""
        return self.picture(((frame, frame.size) for frame in frames), 0, categories, math.inf).views

    def evidence(self, frame: Image.Image, caption: str) -> Evidence:
        """Encode a frame whose caption is known."""
        pixels = clip_pixels(frame, self.clip.spec)
        return Evidence(self.text_scorer.score([caption])[0], pixels, self.clip.pictures([pixels])[0])

    def _in_context(self, words: ScoredText, features: Array, shown: Mapping[str, float]) -> dict[str, float]:
        return self.context.scores(words, features, shown) if self.context else {}

    def _spread(self, stage: str, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return self._runtime.pool.map(self._runtime.stopwatch(stage)(work), items)

    def _prepared(self, frames: Iterable[Frame | None], disguises: bool) -> Iterator[list[_Shown]]:
        numbers = itertools.count()
        for frame in frames:
            if frame is None:
                yield []
                continue
            number, (image, size) = next(numbers), frame
            yield [
                _Shown(number, each, size, pdq(each, disguises=disguises), clip_pixels(each, self.clip.spec))
                for each in as_shown(image)
            ]

    def _read(self, shown: _Shown, known: FrameReading | None, budget: Budget) -> _Read:
        """The encoder is started first, so that it runs while OCR does."""
        spent = budget.spent
        if known and known.pdq == shown.hash.hash:
            features, caption = Future[Array](), known.caption
            features.set_result(np.frombuffer(known.features, "<f4"))
            budget.charge(known.cost)
        else:
            (features,) = self.clip.encoder.submit([shown.pixels])
            caption = self.reader.read(shown.image, budget).enlarged(shown.size[0] / shown.image.width)
        cost, text = budget.spent - spent, self.text_scorer.score_what_fits(caption.text, budget)
        return _Read(shown.frame, shown.hash.hash, shown.pixels, features, caption, cost, text)

    def _text_part(self, text: ScoredText) -> ScoredPart:
        return self._part(Evidence(text, self._blank_pixels, self._blank_features), {})

    def _picture_part(self, read: _Read, categories: Categories) -> ScoredPart:
        features = read.features.result()
        reading = FrameReading(read.pdq, read.caption, read.cost, features.astype("<f4").tobytes())
        return self._part(Evidence(read.text, read.pixels, features), categories, reading, read.frame)

    def _part(
        self, evidence: Evidence, categories: Categories, reading: FrameReading | None = None, frame: int = 0
    ) -> ScoredPart:
        post_class = None
        with self._runtime.stopwatch("score"):
            scores = evidence.text.scores | {
                n: float(c.score(evidence.picture_features)) for n, c in categories.items()
            }
            if reading:
                scores = highest([_checked(scores), self._in_context(evidence.text, evidence.picture_features, scores)])
            for name, head in self.heads.items():
                if reading or head.spec.judges_text:
                    (probabilities,) = head.probabilities([evidence])
                    scores[name] = float(probabilities[1:].sum())
                    if set(head.spec.classes) == set(CLASSES):
                        post_class = CLASSES[CLASSES.index(head.spec.classes[probabilities.argmax()])]
        scores, language = _checked(scores), evidence.text.normalised.language
        return ScoredPart(
            scores, post_class or class_of(scores), language, evidence, reading, frame, evidence.text.listed
        )
