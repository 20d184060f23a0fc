"""The arithmetic of int8 matrix products: how to shift and scale inputs and weights so that little is lost."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

from inference.arrays import Array

BLOCK = 32
# A Hadamard matrix shares one channel's spike among a block. Random signs stop a block's mean from becoming one.
ROTATION = (hadamard(BLOCK) * np.random.default_rng(0).choice([-1, 1], (BLOCK, 1)) / BLOCK**0.5).astype(np.float32)
_OUTLIER_SHARE = 1 / 96
_OUTLYING = 12


@dataclass(frozen=True)
class InputPlan:
    """An input becomes `(x - centre) * gain`, is rotated block by block, and is rounded to bytes row by row.

    A scale for each row keeps one token's outliers from the rest, and a post's score independent of its batch.
    """

    centre: Array
    gain: Array
    exact: Array
    """Channels too large to share a scale with the others. Their gain is 0, and they are multiplied in fp32."""

    @classmethod
    def fit(cls, rows: Array, weight: Array) -> "InputPlan":
        """`rows` are sample inputs, and `weight` is every matrix that they meet, side by side."""
        centre = np.median(rows[:: max(1, len(rows) // 512)], axis=0)
        centred = rows - centre
        peak = np.abs(centred).max(axis=0)
        spread = np.square(np.square(centred)).mean(axis=0) ** 0.25
        spread = np.maximum(spread, 0.3 * np.median(spread) + 1e-6)
        # SmoothQuant: half of each channel's difficulty moves into the weights.
        gain = np.sqrt((np.sqrt(np.square(weight).mean(axis=1)) + 1e-8) / spread)
        has_outliers = peak.max() > _OUTLYING * np.median(peak)
        exact = np.sort(np.argsort(-peak * gain)[: round(has_outliers * _OUTLIER_SHARE * len(peak))])
        gain[exact] = 0
        return cls(centre.astype(np.float32), gain.astype(np.float32), exact)

    def rounded(self, weight: Array) -> tuple[Array, Array]:
        """The int8 matrix for the scaled input, and the scale of each of its columns."""
        scaled = weight * np.divide(1, self.gain, out=np.zeros_like(self.gain), where=self.gain > 0)[:, None]
        return in_bytes((ROTATION.T @ scaled.reshape(-1, BLOCK, weight.shape[1])).reshape(weight.shape))


def in_bytes(weight: Array) -> tuple[Array, Array]:
    """The int8 matrix, and the scale of each of its columns."""
    # Without VNNI, x86 sums two neighbouring products in 16 bits, and saturates unless the pair is within 128.
    pairs = np.abs(weight[0::2] + weight[1::2]).max(axis=0)
    scale = np.maximum(np.maximum(pairs, np.abs(weight).max(axis=0)), 1e-12) / 127
    return np.round(weight / scale).astype(np.int8, order="C"), scale.astype(np.float32)
