"""Block and allow lists: files of SHA-256 and PDQ hashes, one a line."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from inference.arrays import Array
from inference.errors import SetupError
from inference.text_files import open_text

# ThreatExchange's recommendation.
MATCHING_DISTANCE = 31
_CHUNK = 65_536
# `pdq HASH` as `threatexchange` prints it, `HASH,quality,file` as Meta's hasher does, or `sha256sum`'s line.
_LINE = re.compile(r"""["']?(?:(pdq|sha-?256)["']?[\s,;:=]+["']?)?([0-9a-f]{64})(?![0-9a-z])""", re.IGNORECASE)
_HEADER = re.compile(r"[^0-9]*(sha-?256[^0-9]*)*", re.IGNORECASE)


def _as_words(hashes: bytes | bytearray) -> Array:
    return np.frombuffer(hashes, np.uint64).reshape(-1, 4)


class HashList:
    def __init__(self, files: Sequence[Path] = ()) -> None:
        exact, perceptual = bytearray(), bytearray()
        for kind, digits in (entry for file in files for entry in _entries(file)):
            # Both kinds have 64 digits. Taking an unnamed one for both is safe: neither matches the other by chance.
            digest = bytes.fromhex(digits)
            exact += digest if kind != "pdq" else b""
            perceptual += digest if not kind.startswith("sha") else b""
        self.digest = hashlib.sha256(exact + b"/" + perceptual).hexdigest()
        self._exact = np.sort(np.frombuffer(exact, "S32"))
        self._perceptual = np.ascontiguousarray(_as_words(perceptual).T)

    def has_file(self, sha256: str) -> bool:
        sought = np.frombuffer(bytes.fromhex(sha256), "S32")
        return bool(self._exact.searchsorted(sought) != self._exact.searchsorted(sought, "right"))

    def has_look(self, hashes: Iterable[str]) -> bool:
        return any(self._is_near(_as_words(bytes.fromhex(each))[0]) for each in hashes)

    def _is_near(self, sought: Array) -> bool:
        """Half of the bits rule out all but a few entries. Chunks keep the temporaries in the processor's cache."""
        for start in range(0, self._perceptual.shape[1], _CHUNK):
            chunk = self._perceptual[:, start : start + _CHUNK]
            half = np.bitwise_count(chunk[0] ^ sought[0]) + np.bitwise_count(chunk[1] ^ sought[1])
            near = chunk[:, np.flatnonzero(half <= MATCHING_DISTANCE)]
            if (np.bitwise_count(near ^ sought[:, None]).sum(axis=0) <= MATCHING_DISTANCE).any():
                return True
        return False


def _entries(file: Path) -> Iterator[tuple[str, str]]:
    has_begun = False
    with open_text(file) as lines:
        for number, line in enumerate(lines, start=1):
            line = line.strip(" \t\r\n,;\ufeff")
            if entry := _LINE.match(line):
                has_begun = True
                yield (entry[1] or "").lower(), entry[2]
            elif line and not line.startswith("#") and (has_begun or not _HEADER.fullmatch(line)):
                raise SetupError(f"{file}, line {number}: expected `pdq` or `sha256` and then 64 hexadecimal digits")
