"""The arithmetic of int8 matrix products: how to shift and scale inputs and weights so that little is lost."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

from inference.arrays import Array

BLOCK = 32
_OUTLIER_SHARE = 1 / 96
_OUTLYING = 12
_HEADROOM = 1.15


@dataclass(frozen=True)
class InputPlan:
    """An input becomes `(x - centre) * gain`, is rotated block by block, and is rounded to bytes.

    The scale is fixed or each row's own, so that a post's score is independent of its batch.
    """

    centre: Array
    gain: Array
    exact: Array
    """Channels too large to share a scale with the others. Their gain is 0, and they are multiplied in fp32."""
    rotation: Array

    @classmethod
    def fit(cls, rows: Array, weight: Array, *, block: int = BLOCK, centred: bool = True) -> "InputPlan":
        """`rows` are sample inputs, and `weight` is every matrix that they meet, side by side."""
        centre = np.median(rows[:: max(1, len(rows) // 512)], axis=0)
        offsets = rows - centre
        peak = np.abs(offsets).max(axis=0)
        spread = np.square(np.square(offsets)).mean(axis=0) ** 0.25
        spread = np.maximum(spread, 0.3 * np.median(spread) + 1e-6)
        # SmoothQuant: half of each channel's difficulty moves into the weights.
        gain = np.sqrt((np.sqrt(np.square(weight).mean(axis=1)) + 1e-8) / spread)
        has_outliers = peak.max() > _OUTLYING * np.median(peak)
        exact = np.sort(np.argsort(-peak * gain)[: round(has_outliers * _OUTLIER_SHARE * len(peak))])
        gain[exact] = 0
        # A Hadamard matrix shares one channel's spike among a block. Random signs keep its mean from becoming one.
        rotation = hadamard(block) * np.random.default_rng(0).choice([-1, 1], (block, 1)) / block**0.5
        centre, gain, rotation = (each.astype(np.float32) for each in (centre * centred, gain, rotation))
        return cls(centre, gain, exact, rotation if block > 1 else np.ones_like(rotation))

    @property
    def block(self) -> int:
        return len(self.rotation)

    def fixed_scale(self, rows: Array) -> Array:
        """One scale that suits these rows, and others like them."""
        rotated = ((rows - self.centre) * self.gain).reshape(-1, self.block) @ self.rotation
        return np.array(_HEADROOM * np.abs(rotated).max() / 127, np.float32)

    def rounded(self, weight: Array) -> tuple[Array, Array]:
        """The int8 matrix for the scaled input, and the scale of each of its columns."""
        scaled = weight * np.divide(1, self.gain, out=np.zeros_like(self.gain), where=self.gain > 0)[:, None]
        return in_bytes((self.rotation.T @ scaled.reshape(-1, self.block, weight.shape[1])).reshape(weight.shape))


def in_bytes(weight: Array) -> tuple[Array, Array]:
    """The int8 matrix, and the scale of each of its columns."""
    # Without VNNI, x86 sums two neighbouring products in 16 bits, and saturates unless the pair is within 128.
    pairs = np.abs(weight[0::2] + weight[1::2]).max(axis=0)
    scale = np.maximum(np.maximum(pairs, np.abs(weight).max(axis=0)), 1e-12) / 127
    return np.round(weight / scale).astype(np.int8, order="C"), scale.astype(np.float32)
