"""Trained heads: `harm`, `interpreted`, and any that the operator fitted."""

from collections.abc import Sequence

import numpy as np

from inference.arrays import Array
from inference.budget import MOST_FOR_A_HEAD, Budget
from inference.detectors.clip import Clip
from inference.detectors.results import Evidence
from inference.detectors.text_scorer import NORMALISERS, TextScorer
from inference.runtime.bundle import HeadInput, HeadSpec
from inference.runtime.device import Runtime
from inference.text.tokens import Normalised
from inference.text.vocabulary import Vocabulary


class Head:
    def __init__(self, runtime: Runtime, clip: Clip, spec: HeadSpec, scorer: TextScorer) -> None:
        """If the head reads text features, `scorer` is the text model that it was trained on."""
        self.spec, self._clip, self._scorer = spec, clip, scorer
        self._is_older = spec.text_version != runtime.bundle.manifest.text_version
        self._graph = runtime.graph(f"head-{spec.name}", threads=1)
        if "clip_text_features" in spec.inputs:
            clip.keep_text_encoder()
        if "word_ids" in spec.inputs:
            path = runtime.bundle.file(f"head-{spec.name}.vocabulary.json")
            self._vocabulary = Vocabulary.model_validate_json(path.read_bytes())

    def probabilities(self, evidence: Sequence[Evidence]) -> Array:
        """One row for each piece of evidence, in the order of `spec.classes`."""
        return self._graph(**{name: self._input(name, evidence) for name in self.spec.inputs})[0]

    def direction(self, evidence: Evidence) -> Array | None:
        """The gradient of the score's logit with respect to the picture's features, if the head reads them."""
        if "picture_features" not in self.spec.inputs:
            return None
        size, step = len(evidence.picture_features), 1e-3
        inputs: dict[str, Array] = {
            name: np.repeat(self._input(name, [evidence]), size + 1, axis=0) for name in self.spec.inputs
        }
        inputs["picture_features"][1:] += step * np.eye(size, dtype=np.float32)
        probabilities = self._graph(**inputs)[0].astype(float) + 1e-30
        logits = np.log(probabilities[:, 1:].sum(axis=1) / probabilities[:, 0])
        return np.asarray((logits[1:] - logits[0]) / step, dtype=np.float32)

    def _input(self, name: HeadInput, evidence: Sequence[Evidence]) -> Array:
        if name == "clip_text_features":
            return self._clip.texts([self._text(item).text() for item in evidence])
        if name == "word_ids":
            return np.array([self._vocabulary.encode(self._text(item)) for item in evidence])
        if name == "interpretation_features":
            return np.stack([each.features for each in self._scorer.score([item.interpretation for item in evidence])])
        if name == "text_features":
            features = {
                written: self._features(item) for written, item in {e.text.written: e for e in evidence}.items()
            }
            return np.stack([features[item.text.written] for item in evidence])
        return np.stack([getattr(item, name) for item in evidence])

    def _features(self, evidence: Evidence) -> Array:
        if self._is_older:
            return self._scorer.score_what_fits(
                evidence.text.written, Budget(MOST_FOR_A_HEAD), in_pieces=False
            ).features
        return evidence.text.features

    def _text(self, evidence: Evidence) -> Normalised:
        text = evidence.text
        return NORMALISERS[self.spec.text_version](text.written) if self._is_older else text.normalised
