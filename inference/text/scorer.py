"""Scores normalised text for `hate` and `abuse`, however long it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Array, sigmoid
from inference.batching import Batcher
from inference.gpu import Profile
from inference.runtime import Runtime

SCORES = ("hate", "abuse")
WINDOW = 96
OVERLAP = 32
_BATCH = 32
_PADDING = 3
PROFILE: Profile = dict.fromkeys(("ids", "mask"), ((1, 1), (8, 32), (_BATCH, WINDOW)))


@dataclass(frozen=True)
class TextScores:
    logits: Array
    features: Array

    @property
    def by_name(self) -> dict[str, float]:
        return dict(zip(SCORES, sigmoid(self.logits).tolist(), strict=True))


class TextScorer:
    def __init__(self, runtime: Runtime) -> None:
        self._graph = runtime.graph("text", threads=1, profile=PROFILE)
        self._tokenizer = runtime.bundle.tokenizer("text")
        self._tokenizer.enable_truncation(WINDOW, stride=OVERLAP)
        # Padding costs a CPU as much as words do, so only windows of like length go together.
        spread = WINDOW + 1 if runtime.gpu_shapes else _PADDING
        self._encoder = Batcher(runtime, "encode_text", self._encode, _BATCH, kind=lambda ids: len(ids) // spread)

    def score(self, texts: Sequence[str]) -> list[TextScores]:
        """A long text is read in overlapping windows and scores as its worst one."""
        windows = [
            [whole.ids, *(rest.ids for rest in whole.overflowing)] for whole in map(self._tokenizer.encode, texts)
        ]
        encoded = iter(self._encoder.map([ids for text in windows for ids in text]))
        by_text = [[next(encoded) for _ in text] for text in windows]
        return [
            TextScores(np.max([w.logits for w in text], axis=0), np.mean([w.features for w in text], axis=0))
            for text in by_text
        ]

    def _encode(self, windows: Sequence[list[int]]) -> list[TextScores]:
        width = max(map(len, windows))
        ids = np.array([row + [0] * (width - len(row)) for row in windows])
        mask = np.array([[1] * len(row) + [0] * (width - len(row)) for row in windows])
        return [TextScores(*row) for row in zip(*self._graph(ids=ids, mask=mask), strict=True)]
