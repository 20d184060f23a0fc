"""Scores normalised text, however long it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Array, sigmoid
from inference.batching import Batcher
from inference.budget import TOKEN, UNMETERED, Budget
from inference.bundle import older_text_graph
from inference.gpu import Profile
from inference.runtime import Runtime
from inference.text.scores import TEXT_MODELS

WINDOW = 96
OVERLAP = 32
_BATCH = 32
_PADDING = 3
_SHORT = 8
"""A text of so many windows goes ahead of pictures."""
PROFILE: Profile = dict.fromkeys(("ids", "mask"), ((1, 1), (8, 32), (_BATCH, WINDOW)))


@dataclass(frozen=True)
class TextScores:
    by_name: dict[str, float]
    features: Array


def _price(ids: Sequence[int]) -> float:
    return TOKEN * (len(ids) + _PADDING)


class TextScorer:
    def __init__(self, runtime: Runtime, older_version: int | None = None) -> None:
        """The bundle's own text model, or an older one that it holds for a head."""
        model = TEXT_MODELS[older_version or runtime.bundle.manifest.text_version]
        self.normalise, self._outputs = model.normalise, model.outputs
        name = older_text_graph(older_version) if older_version else "text"
        self._graph = runtime.graph(name, threads=1, profile=None if older_version else PROFILE)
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
        by_text = [zip(*[next(encoded) for _ in text], strict=True) for text in windows]
        return [TextScores(self._named(np.max(logits, 0)), np.mean(features, 0)) for logits, features in by_text]

    def _named(self, logits: Array) -> dict[str, float]:
        scores = dict(zip(self._outputs, sigmoid(logits).tolist(), strict=True))
        return scores if "abuse" in scores else scores | {"abuse": max(scores["insult"], scores["profanity"])}

    def _encode(self, windows: Sequence[list[int]]) -> list[tuple[Array, Array]]:
        """Each window's logits and features."""
        width = max(map(len, windows))
        ids = np.array([row + [0] * (width - len(row)) for row in windows])
        mask = np.array([[1] * len(row) + [0] * (width - len(row)) for row in windows])
        return list(zip(*self._graph(ids=ids, mask=mask), strict=True))
