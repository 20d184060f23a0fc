"""The `transformers` classifiers of texts or pictures that `export --classifier` put in the bundle."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np

from inference.arrays import Array, sigmoid
from inference.budget import OPERATION
from inference.detectors.base import Detector, Finding, Setup
from inference.parts import Frame, Passage
from inference.pictures.framing import framed
from inference.runtime.bundle import ClassifierSpec
from inference.runtime.device import Runtime
from inference.runtime.requests import Answer, Model, Request
from inference.scores import Score

_Tokens = tuple[tuple[int, ...], tuple[int, ...]]
"""One window's ids, and their types."""
_LEAST_TOKENS = 24
"""A shorter window takes about as long, since every weight must still be read."""


class TextClassifier(Detector[Passage]):
    reads = (Passage,)

    def __init__(self, runtime: Runtime, spec: ClassifierSpec, window: int) -> None:
        self.scores = [Score(spec.score_name, f"By {spec.source}", looks_at="words", editable=True)]
        self._spec, self._graph = spec, runtime.graph(spec.graph, threads=1)
        self._model, self._token_cost = Model("classify_text", self._run), OPERATION * spec.operations / window
        self._tokenizer = runtime.bundle.tokenizer(spec.graph)
        self._tokenizer.enable_truncation(window, stride=window // 8)

    @classmethod
    def build(cls, setup: Setup) -> Iterator[Self]:
        runtime = setup.models.runtime
        for spec in runtime.bundle.manifest.classifiers:
            if spec.window:
                yield setup.models.once(spec.graph, partial(cls, runtime, spec, spec.window))

    def requests(self, part: Passage) -> Iterator[Request]:
        """The text goes as it was written, in overlapping windows, since that is how the model learnt it."""
        if not part.text.strip():
            return
        whole = self._tokenizer.encode(part.text)
        for window in (whole, *whole.overflowing):
            if window.ids:
                tokens = tuple(window.ids), tuple(window.type_ids)
                yield Request(self._model, tokens, self._token_cost * max(len(window.ids), _LEAST_TOKENS))

    def detect(self, part: Passage, answers: Sequence[Answer]) -> Iterable[Finding]:
        return [Finding(self._spec.score_name, max((each.output for each in answers), default=0))]

    def _run(self, windows: Sequence[_Tokens]) -> list[float]:
        logits = (self._graph(ids=np.array([ids]), types=np.array([types]))[0][0] for ids, types in windows)
        return [_score(self._spec, each) for each in logits]


class PictureClassifier(Detector[Frame]):
    reads = (Frame,)

    def __init__(self, runtime: Runtime, spec: ClassifierSpec) -> None:
        # It has no heat map, so nothing could say what to blur.
        self.scores = [Score(spec.score_name, f"By {spec.source}", looks_at="picture", editable=False)]
        self._spec, self._graph = spec, runtime.graph(spec.graph, threads=1)
        self._model = Model("classify_picture", self._run)

    @classmethod
    def build(cls, setup: Setup) -> Iterator[Self]:
        runtime = setup.models.runtime
        for spec in runtime.bundle.manifest.classifiers:
            if spec.framing:
                yield setup.models.once(spec.graph, partial(cls, runtime, spec))

    def requests(self, part: Frame) -> Iterable[Request]:
        assert part.image and self._spec.framing
        return [Request(self._model, framed(part.image, self._spec.framing), OPERATION * self._spec.operations)]

    def detect(self, part: Frame, answers: Sequence[Answer]) -> Iterable[Finding]:
        return [Finding(self._spec.score_name, answers[0].output)]

    def _run(self, pictures: Sequence[Array]) -> list[float]:
        return [_score(self._spec, self._graph(pixels=pixels[None])[0][0]) for pixels in pictures]


def _score(spec: ClassifierSpec, logits: Array) -> float:
    """The highest of the chosen labels' probabilities if each stands by itself, and otherwise their sum."""
    if spec.multi_label:
        return float(sigmoid(logits[list(spec.labels)]).max())
    return float(np.exp(np.logaddexp.reduce(logits[list(spec.labels)]) - np.logaddexp.reduce(logits)))
