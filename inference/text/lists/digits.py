"""Finds listed words that are written with digits or signs for letters, such as `n00b`."""

from collections import defaultdict
from collections.abc import Iterable

import regex

from inference.languages import english
from inference.text.stand_ins import CODE, LETTERS_FOR, QUANTITY

_LETTERS_FOR = LETTERS_FOR | {"€": "e", "£": "el", "¢": "c"}
# Letters that one sign can stand for fall together, so that a word and all its disguises have one outline.
_OUTLINE = str.maketrans("0123456789@$!|+€£¢lgi", "oezeasbtbbaseeteecebe")
# An exclamation mark after a word is no letter.
_RUN = regex.compile(r"[\p{L}\p{M}\d@$!|+€£¢]+(?<!!)")
_SIGN = regex.compile(r"[\d@$!|+€£¢]")
_LETTER = regex.compile(r"\p{L}")
_SERIAL = regex.compile(r"[a-z]\d+|\d+[a-z]|[€£¢]\d+\w{0,2}")
_SHORTEST = 3


def is_code(word: str) -> bool:
    """Whether a word in lower case has its digits in earnest: A55, 10s, B747, PS4."""
    is_in_use = english.frequency(word) >= english.COMMON
    return is_in_use or any(each.fullmatch(word) for each in (CODE, QUANTITY, _SERIAL))


class DigitSpellings:
    def __init__(self, words: Iterable[str]) -> None:
        self._by_outline = defaultdict[str, list[str]](list)
        for word in sorted(words):
            self._by_outline[word.translate(_OUTLINE)].append(word)

    def spelt_out(self, text: str) -> str:
        """The text with each such disguise replaced by its word. Every character keeps its position."""
        return _RUN.sub(self._word_for, text) if _SIGN.search(text) else text

    def _word_for(self, run: regex.Match[str]) -> str:
        written = run[0].lower()
        words = self._by_outline.get(written.translate(_OUTLINE), ())
        if not words or written in words or not _SHORTEST <= len(written) == len(run[0]):
            return run[0]
        if not _LETTER.search(written) or is_code(written):
            return run[0]
        return next((word for word in words if all(map(_can_mean, written, word))), run[0])


def _can_mean(written: str, letter: str) -> bool:
    return letter == written or letter in _LETTERS_FOR.get(written, "")
