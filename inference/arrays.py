"""NumPy arrays, and the functions of them that several stages need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def relative_error(actual: Array, expected: Array) -> float:
    return float(np.linalg.norm(actual - expected) / (np.linalg.norm(expected) + 1e-9))
