"""Scores normalised text for `hate` and `abuse`, however long it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Array, sigmoid
from inference.batching import Batcher
from inference.budget import TOKEN, UNMETERED, Budget
from inference.gpu import Profile
from inference.runtime import Runtime

SCORES = ("hate", "abuse")
WINDOW = 96
OVERLAP = 32
_BATCH = 32
_PADDING = 3
_SHORT = 8
"""A text of so many windows goes ahead of pictures."""
PROFILE: Profile = dict.fromkeys(("ids", "mask"), ((1, 1), (8, 32), (_BATCH, WINDOW)))


@dataclass(frozen=True)
class TextScores:
    logits: Array
    features: Array

    @property
    def by_name(self) -> dict[str, float]:
        return dict(zip(SCORES, sigmoid(self.logits).tolist(), strict=True))


def _price(ids: Sequence[int]) -> float:
    return TOKEN * (len(ids) + _PADDING)


class TextScorer:
    def __init__(self, runtime: Runtime) -> None:
        self._graph = runtime.graph("text", threads=1, profile=PROFILE)
        self._tokenizer = runtime.bundle.tokenizer("text")
        self._tokenizer.enable_truncation(WINDOW, stride=OVERLAP)
        self._graph.gives_back_past = _SHORT * WINDOW
        # Padding costs a CPU as much as words do, so only windows of like length go together.
        spread = WINDOW + 1 if runtime.gpu_shapes else _PADDING
        self._encoder = Batcher(runtime, "encode_text", self._encode, _BATCH, kind=lambda ids: len(ids) // spread)

    def score(self, texts: Sequence[str], budget: Budget = UNMETERED) -> list[TextScores]:
        """A long text is read in overlapping windows and scores as its worst one. Raises `OverBudget`."""
        windows = []
        for text in texts:
            windows.append(self._windows(text))
            budget.spend(sum(map(_price, windows[-1])))
        return self._read(windows)

    def score_what_fits(self, text: str, budget: Budget) -> TextScores:
        """If that is not the whole text, the budget is left overdrawn. Its start is read in any case."""
        windows: list[list[int]] = []
        for ids in self._windows(text):
            budget.charge(_price(ids))
            if budget.is_overdrawn and len(windows) >= _SHORT:
                break
            windows.append(ids)
        return self._read([windows])[0]

    def count(self, text: str) -> int:
        """Its tokens, counting twice those that two windows share."""
        return sum(map(len, self._windows(text)))

    def _windows(self, text: str) -> list[list[int]]:
        whole = self._tokenizer.encode(text)
        return [whole.ids, *(rest.ids for rest in whole.overflowing)]

    def _read(self, windows: Sequence[Sequence[list[int]]]) -> list[TextScores]:
        flat = [ids for text in windows for ids in text]
        encoded = iter(self._encoder.map(flat, urgent=len(flat) <= _SHORT))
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
