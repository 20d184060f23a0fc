"""Scores normalised text for `hate` and `abuse`, however long it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.runtime import Array, Runtime, sigmoid

SCORES = ("hate", "abuse")
_WINDOW = 96
_OVERLAP = 32
_BATCH_TOKENS = 1024


@dataclass(frozen=True)
class TextScores:
    logits: Array
    features: Array

    @property
    def by_name(self) -> dict[str, float]:
        return dict(zip(SCORES, sigmoid(self.logits).tolist(), strict=True))


class TextScorer:
    def __init__(self, runtime: Runtime) -> None:
        self._graph = runtime.graph("text")
        self._tokenizer = runtime.bundle.tokenizer("text")
        self._tokenizer.enable_truncation(_WINDOW, stride=_OVERLAP)

    def score(self, texts: Sequence[str]) -> list[TextScores]:
        """A long text is read in overlapping windows and scores as its worst one."""
        windows = [
            (index, window.ids)
            for index, encoding in enumerate(self._tokenizer.encode_batch(list(texts)))
            for window in (encoding, *encoding.overflowing)
        ]
        windows.sort(key=lambda window: -len(window[1]))
        logits: list[list[Array]] = [[] for _ in texts]
        features: list[list[Array]] = [[] for _ in texts]
        start = 0
        while start < len(windows):
            width = len(windows[start][1])
            batch = [w for w in windows[start : start + _BATCH_TOKENS // width] if len(w[1]) >= 0.7 * width]
            ids = np.array([row + [0] * (width - len(row)) for _, row in batch])
            mask = np.array([[1] * len(row) + [0] * (width - len(row)) for _, row in batch])
            for (index, _), row_logits, row_features in zip(batch, *self._graph(ids=ids, mask=mask), strict=True):
                logits[index].append(row_logits)
                features[index].append(row_features)
            start += len(batch)
        return [TextScores(np.max(a, axis=0), np.mean(b, axis=0)) for a, b in zip(logits, features, strict=True)]
