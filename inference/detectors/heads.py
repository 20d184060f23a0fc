"""Trained heads: `harm`, and any that the operator fitted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from inference.arrays import Array
from inference.detectors.base import Detector, Finding, Setup
from inference.detectors.models import Models
from inference.detectors.text_encoder import Encoding
from inference.parts import Frame, Passage
from inference.runtime.bundle import HeadInput, HeadSpec
from inference.runtime.requests import Answer, Request
from inference.scores import BUILT_IN, CLASSES, Score
from inference.text.tokens import Normalised
from inference.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class HeadInputs:
    """What a head may read of a picture with its caption, or of a text with a blank picture."""

    words: Normalised
    pixels: Array
    picture_features: Array
    text_features: Array | None = None
    interpretation_features: Array | None = None


class Head(Detector[Frame | Passage]):
    def __init__(self, models: Models, spec: HeadSpec) -> None:
        self.spec, self._clip = spec, models.clip
        self.reads = (Frame, Passage) if spec.judges_text else (Frame,)
        own = Score(spec.score_name, "A trained head", looks_at="picture", editable=True)
        self.scores = [BUILT_IN.get(own.name, own)]
        self.encoder = models.text_of_version(spec.text_version) if spec.reads_text_features else None
        """The text model that it was trained on, if it reads that model's features."""
        self._graph = models.runtime.graph(f"head-{spec.name}", threads=1)
        if "clip_text_features" in spec.inputs:
            self._clip.keep_text_encoder()
        if "word_ids" in spec.inputs:
            path = models.runtime.bundle.file(f"head-{spec.name}.vocabulary.json")
            self._vocabulary = Vocabulary.model_validate_json(path.read_bytes())

    @classmethod
    def build(cls, setup: Setup) -> Iterable[Self]:
        """A head that reads an interpretation is left to the second opinion."""
        specs = (spec for spec in setup.models.runtime.bundle.manifest.heads if not spec.interpreter)
        return [setup.models.once((cls, spec.name), partial(cls, setup.models, spec)) for spec in specs]

    def requests(self, part: Frame | Passage) -> Iterable[Request]:
        words = part.words if isinstance(part, Frame) else part
        return self.encoder.requests(words.normalised) if self.encoder else ()

    def detect(self, part: Frame | Passage, answers: Sequence[Answer]) -> Iterable[Finding]:
        if isinstance(part, Passage) and part.is_caption:  # It is judged with its frame.
            return []
        (probabilities,) = self.probabilities([self._inputs(part, answers)])
        likeliest = self.spec.classes[probabilities.argmax()]
        post_class = CLASSES[CLASSES.index(likeliest)] if set(self.spec.classes) == set(CLASSES) else None
        return [Finding(self.spec.score_name, float(probabilities[1:].sum()), post_class=post_class)]

    def direction(self, score: str, part: Frame | Passage, answers: Sequence[Answer]) -> Array | None:
        if "picture_features" not in self.spec.inputs:
            return None
        given = self._inputs(part, answers)
        size, step = len(given.picture_features), 1e-3
        inputs: dict[str, Array] = {
            name: np.repeat(self._input(name, [given]), size + 1, axis=0) for name in self.spec.inputs
        }
        inputs["picture_features"][1:] += step * np.eye(size, dtype=np.float32)
        probabilities = self._graph(**inputs)[0].astype(float) + 1e-30
        logits = np.log(probabilities[:, 1:].sum(axis=1) / probabilities[:, 0])
        return np.asarray((logits[1:] - logits[0]) / step, dtype=np.float32)

    def probabilities(self, batch: Sequence[HeadInputs]) -> Array:
        """Give one row for each of the batch, in the order of `spec.classes`."""
        return self._graph(**{name: self._input(name, batch) for name in self.spec.inputs})[0]

    def _inputs(self, part: Frame | Passage, answers: Sequence[Answer]) -> HeadInputs:
        text_features = Encoding.of(answers).features if answers else None
        if isinstance(part, Frame):
            return HeadInputs(part.words.normalised, part.pixels, part.features, text_features)
        return HeadInputs(part.normalised, self._clip.blank_pixels, self._clip.no_features, text_features)

    def _input(self, name: HeadInput, batch: Sequence[HeadInputs]) -> Array:
        if name == "clip_text_features":
            return self._clip.texts([each.words.text() for each in batch])
        if name == "word_ids":
            return np.array([self._vocabulary.encode(each.words) for each in batch])
        return np.stack([getattr(each, name) for each in batch])
