"""Block and allow lists: files of SHA-256 and PDQ hashes, one a line."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from inference.errors import SetupError
from moderation.policy.hash_index import HashIndex
from moderation.text_files import ListContents, open_text

# `pdq HASH` as `threatexchange` prints it, `HASH,quality,file` as Meta's hasher does, or `sha256sum`'s line.
_LINE = re.compile(r"""["']?(?:(pdq|sha-?256)["']?[\s,;:=]+["']?)?([0-9a-f]{64})(?![0-9a-z])""", re.IGNORECASE)
_EXPECTED = "expected `pdq` or `sha256` and then 64 hexadecimal digits"
_HEADER = re.compile(r"[^0-9]*(sha-?256[^0-9]*)*", re.IGNORECASE)


class HashList:
    def __init__(self, files: Sequence[Path] = ()) -> None:
        exact, perceptual = bytearray(), bytearray()
        self.contents: dict[Path, ListContents] = {}
        for kind, digits in (entry for file in files for entry in self._entries(file)):
            # Both kinds have 64 digits. Taking an unnamed one for both is safe: neither matches the other by chance.
            digest = bytes.fromhex(digits)
            exact += digest if kind != "pdq" else b""
            perceptual += digest if not kind.startswith("sha") else b""
        self.digest = hashlib.sha256(exact + b"/" + perceptual).hexdigest()
        self._exact = np.sort(np.frombuffer(exact, "S32"))
        self._perceptual = HashIndex(perceptual)

    @property
    def has_looks(self) -> bool:
        return len(self._perceptual) > 0

    def has_file(self, sha256: str) -> bool:
        sought = np.frombuffer(bytes.fromhex(sha256), "S32")
        return bool(self._exact.searchsorted(sought) != self._exact.searchsorted(sought, "right"))

    def has_look(self, hashes: Iterable[str]) -> bool:
        return any(self._perceptual.has_near(bytes.fromhex(each)) for each in hashes)

    def _entries(self, file: Path) -> Iterator[tuple[str, str]]:
        """Read a file, and note its `contents`. A heading is passed over only if hashes follow it."""
        has_begun, has_comment, heading = False, False, 0
        with open_text(file) as lines:
            for number, line in enumerate(lines, start=1):
                line = line.strip(" \t\r\n,;\ufeff")
                if entry := _LINE.match(line):
                    has_begun = True
                    yield (entry[1] or "").lower(), entry[2]
                elif line.startswith(("#", '"#')):
                    has_comment = True
                elif line:
                    if has_begun or not _HEADER.fullmatch(line):
                        raise SetupError(f"{file}, line {number}: {_EXPECTED}")
                    heading = heading or number
        if heading and not has_begun:
            raise SetupError(f"{file} holds no hashes. On line {heading}: {_EXPECTED}, or # before a comment")
        self.contents[file] = "entries" if has_begun else "comments" if has_comment else "nothing"
