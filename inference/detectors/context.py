"""Scores words together with what a picture shows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np

from inference.arrays import Array, sigmoid
from inference.detectors.base import Detector, Finding, Setup
from inference.detectors.categories import Category
from inference.detectors.models import Models
from inference.detectors.subjects import OTHERS, SUBJECTS
from inference.detectors.text_encoder import Encoding
from inference.parts import Frame, Pair, Passage
from inference.runtime.requests import Answer, Request
from inference.scores import HATE, LIKELY, THREAT

GRAPH = "context"
PROMPTS = (*(prompt for subject in SUBJECTS for prompt in subject.prompts), *OTHERS)
HIGHEST = 0.85
"""Below the default policy's `block`: a guess at what is pictured may call a person in, and no more."""
# The share of the prompts' softmax, or the score, from which a subject counts in full.
_CLEARLY_SHOWN, _CLEARLY_SCORED = 0.4, 0.25
# Any face gives every group of people about this share.
_BY_CHANCE = 0.2
_TEXT_BESIDE = 300
"""So many characters at each end of a post's text are judged together with its pictures."""
_MOVES_HATE = np.array([subject.moves == HATE.name for subject in SUBJECTS])
_OWNS = np.array([[prompt in subject.prompts for subject in SUBJECTS] for prompt in PROMPTS], np.float32)


def inputs_of(words: Encoding) -> Array:
    """What the context model reads of a text."""
    scores = np.clip(sigmoid(words.logits.astype(float)), 1e-5, 1 - 1e-5)
    return np.concatenate([words.features, words.topics, np.log(scores / (1 - scores))], dtype=np.float32)


class Context(Detector[Frame | Pair]):
    """It gives `hate` and `threat`, as far as they arise from a caption or a post's text beside what is pictured."""

    reads = Frame, Pair
    scores = HATE, THREAT

    def __init__(self, models: Models) -> None:
        bundle = models.runtime.bundle
        self._graph, self._encoder = models.runtime.graph(GRAPH, threads=1), models.text
        self._categories = {each.scores[0].name: each for each in Category.build(Setup(models))}
        with np.load(bundle.file("prompts.npz")) as file:
            self._prompts = bundle.manifest.clip.logit_scale * file[GRAPH]

    @classmethod
    def build(cls, setup: Setup) -> Iterable[Self]:
        return [setup.models.once(cls, partial(cls, setup.models))]

    def requests(self, part: Frame | Pair) -> Iterator[Request]:
        passages = [part.words] if isinstance(part, Frame) else map(Passage, dict.fromkeys(_texts_of(part)))
        for passage in passages:
            if passage.normalised.words:
                yield from self._encoder.requests(passage.normalised, passage.text)

    def detect(self, part: Frame | Pair, answers: Sequence[Answer]) -> Iterator[Finding]:
        shown = self._shown(part.features if isinstance(part, Frame) else part.frame.features)
        for text in dict.fromkeys(answer.note for answer in answers):
            words = Encoding.of([answer for answer in answers if answer.note == text])
            scores = shown * self.if_shown(words)
            yield Finding(HATE.name, scores[_MOVES_HATE].max())
            yield Finding(THREAT.name, scores[~_MOVES_HATE].max())
            if isinstance(part, Pair) and text == _texts_of(part)[-1]:  # A sentence may run on into the caption.
                own = self._encoder.scores(words.logits)
                yield from (Finding(score.name, own[score.name]) for score in self.scores)

    def if_shown(self, words: Encoding) -> Array:
        """The words' score beside each subject. Who is pictured counts only where the words are likely an attack."""
        scores = HIGHEST * self._graph(words=inputs_of(words)[None])[0][0]
        return np.where(_MOVES_HATE & (scores < LIKELY), 0, scores)

    def _shown(self, features: Array) -> Array:
        """How clearly the picture shows each subject, from 0 to 1."""
        logits = self._prompts @ features
        weights = np.exp(logits - logits.max())
        scored = np.array([0.0 if each.prompts else self._categories[each.name].share(features) for each in SUBJECTS])
        shares: Array = weights @ _OWNS / weights.sum()
        shown: Array = np.maximum(shares - _BY_CHANCE, 0) / (_CLEARLY_SHOWN - _BY_CHANCE)
        return np.asarray(np.minimum(1, shown + scored / _CLEARLY_SCORED))


def _texts_of(pair: Pair) -> tuple[str, str, str]:
    """The start of the post's text, its end, and its end joined to the caption."""
    start, end = pair.text[:_TEXT_BESIDE], pair.text[-_TEXT_BESIDE:]
    return start, end, f"{end} {pair.frame.text[:_TEXT_BESIDE]}".rstrip()
