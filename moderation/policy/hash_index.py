"""Finds whether any of millions of PDQ hashes is near another, without comparing them all."""

import numpy as np

# ThreatExchange's recommendation.
MATCHING_DISTANCE = 31
_PIECES, _BITS = 16, 16
_WITHIN_ONE_BIT = np.array([0, *(1 << bit for bit in range(_BITS))])


class HashIndex:
    """Multi-index hashing: two hashes within 31 bits differ by one bit at most in one of their 16 pieces.

    So only one entry in 240 needs comparing. An entry takes 96 bytes.
    """

    def __init__(self, hashes: bytes | bytearray) -> None:
        self._words = np.frombuffer(hashes, np.uint64).reshape(-1, 4)
        pieces = self._words.view(np.uint16)
        # For each piece in turn, the entries in the order of their value there, and where each value starts.
        self._entries = np.empty((_PIECES, len(pieces)), np.uint32)
        self._starts = np.zeros(1 + (_PIECES << _BITS) if hashes else 0, np.uint32)
        for number, piece in enumerate(map(np.ascontiguousarray, pieces.T) if hashes else ()):
            self._entries[number] = np.argsort(piece, kind="stable")
            ends = number * len(piece) + np.bincount(piece, minlength=1 << _BITS).cumsum()
            self._starts[1 + (number << _BITS) :][: 1 << _BITS] = ends

    def __len__(self) -> int:
        return len(self._words)

    def has_near(self, sought: bytes) -> bool:
        if not len(self):
            return False
        pieces = np.frombuffer(sought, np.uint16) + (np.arange(_PIECES) << _BITS)
        buckets = (pieces[:, None] ^ _WITHIN_ONE_BIT).ravel()
        starts = self._starts[buckets].astype(int)
        sizes = self._starts[buckets + 1] - starts
        places = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        candidates = self._words.take(self._entries.take(places), axis=0)
        distances = sum(np.bitwise_count(candidates ^ np.frombuffer(sought, np.uint64)).T.astype(np.uint16))
        return bool(np.any(distances <= MATCHING_DISTANCE))
