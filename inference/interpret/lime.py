"""LIME (Ribeiro et al.): the weight of each word, from a linear fit to the scores of the text with words left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from inference.arrays import Array

WORD = regex.compile(r"\w+(?:['’]\w+)*")
_SAMPLES = 500
_KERNEL_WIDTH = 0.25
_RIDGE = 1.0


@dataclass(frozen=True)
class WordWeights:
    by_word: dict[str, float]
    """What each word, in lower case, adds to the score."""
    fit: float
    """The share of the score's variance that the weights account for."""


def word_weights(text: str, score: Callable[[Sequence[str]], Array]) -> WordWeights:
    words = list(dict.fromkeys(word.lower() for word in WORD.findall(text)))
    if not words:
        return WordWeights({}, 0.0)
    generator = np.random.default_rng(0)
    left_out = generator.integers(1, len(words), _SAMPLES, endpoint=True)
    kept = generator.random((_SAMPLES, len(words))).argsort(axis=1) >= left_out[:, None]
    kept[0] = True
    scores = score([_with_only(text, {word for word, k in zip(words, row, strict=True) if k}) for row in kept])
    distances = 1 - np.sqrt(kept.mean(axis=1))  # The cosine distance from the whole text.
    nearness = np.exp(-0.5 * (distances / _KERNEL_WIDTH) ** 2)
    x = np.sqrt(nearness)[:, None] * (kept - np.average(kept, axis=0, weights=nearness))
    y = np.sqrt(nearness) * (scores - np.average(scores, weights=nearness))
    weights = np.linalg.solve(x.T @ x + _RIDGE * np.eye(len(words)), x.T @ y)
    fit = 1 - np.square(y - x @ weights).sum() / max(np.square(y).sum(), 1e-12)
    return WordWeights(dict(zip(words, weights.round(4).tolist(), strict=True)), round(float(fit), 3))


def _with_only(text: str, kept: set[str]) -> str:
    return WORD.sub(lambda found: found[0] if found[0].lower() in kept else "", text)
