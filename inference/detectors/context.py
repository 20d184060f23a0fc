"""Scores words together with what a picture shows."""

from collections.abc import Mapping

import numpy as np

from inference.arrays import Array
from inference.detectors.subjects import OTHERS, SUBJECTS
from inference.detectors.text_scorer import ScoredText
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION
from inference.runtime.device import Runtime
from inference.scores import HATE, LIKELY

GRAPH = "context"
PROMPTS = (*(prompt for subject in SUBJECTS for prompt in subject.prompts), *OTHERS)
HIGHEST = 0.85
"""Below the default policy's `block`: a guess at what is pictured may call a person in, and no more."""
# The share of the prompts' softmax, or the score, from which a subject counts in full.
_CLEARLY_SHOWN, _CLEARLY_SCORED = 0.4, 0.25
# Any face gives every group of people about this share.
_BY_CHANCE = 0.2
_MOVES_HATE = np.array([subject.moves == HATE.name for subject in SUBJECTS])
_OWNS = np.array([[prompt in subject.prompts for subject in SUBJECTS] for prompt in PROMPTS], np.float32)


def inputs_of(words: ScoredText) -> Array:
    assert words.topics is not None
    scores = np.clip([words.scores[name] for name in TEXT_OUTPUTS[TEXT_VERSION]], 1e-5, 1 - 1e-5)
    return np.concatenate([words.features, words.topics, np.log(scores / (1 - scores))], dtype=np.float32)


class Context:
    def __init__(self, runtime: Runtime) -> None:
        self._graph = runtime.graph(GRAPH, threads=1)
        with np.load(runtime.bundle.file("prompts.npz")) as file:
            self._prompts = runtime.bundle.manifest.clip.logit_scale * file[GRAPH]

    def scores(self, words: ScoredText, features: Array, picture_scores: Mapping[str, float]) -> dict[str, float]:
        """`hate` and `threat`, as far as they arise from these words beside this picture."""
        if not words.normalised.words:
            return {}
        scores: dict[str, float] = {}
        for subject, value in zip(SUBJECTS, self._shown(features, picture_scores) * self.if_shown(words), strict=True):
            scores[subject.moves] = float(np.maximum(value, scores.get(subject.moves, 0.0)))
        return scores

    def if_shown(self, words: ScoredText) -> Array:
        """The words' score beside each subject. Who is pictured counts only where the words are likely an attack."""
        scores = HIGHEST * self._graph(words=inputs_of(words)[None])[0][0]
        return np.where(_MOVES_HATE & (scores < LIKELY), 0, scores)

    def _shown(self, features: Array, picture_scores: Mapping[str, float]) -> Array:
        logits = self._prompts @ features
        weights = np.exp(logits - logits.max())
        scored = np.array([0.0 if each.prompts else picture_scores.get(each.name, 0.0) for each in SUBJECTS])
        shares: Array = weights @ _OWNS / weights.sum()
        shown: Array = np.maximum(shares - _BY_CHANCE, 0) / (_CLEARLY_SHOWN - _BY_CHANCE)
        return np.asarray(np.minimum(1, shown + scored / _CLEARLY_SCORED))
