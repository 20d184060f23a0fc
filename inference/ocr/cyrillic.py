"""Tells a Cyrillic caption from others. The first recogniser reads one as a few Latin letters that make no words."""

import re
from collections.abc import Iterable, Sequence

from inference.languages.catalogue import ENGLISH, is_listed, language_of
from inference.ocr.legibility import is_large, is_legible
from inference.ocr.lines import Line

_RUSSIAN = language_of("ru")
_SURE, _UNSURE = 0.95, 0.7
_SURE_OF_RUSSIAN = 0.7
_TRIALS = 2
_LOOK_ALIKES = re.compile(r"[ABCEHKMOPTXYΦ36\W]+")


def may_be(line: Line) -> bool:
    """Whether the first reading leaves room for it. "НЕ" and "СОР" pass for Latin, with all confidence."""
    if line.devanagari:  # Joined serifs pass for its bar.
        return not is_legible(line)
    words = (word for word in _words(line.text, 4) if is_listed(word))
    is_doubtful = line.confidence < _SURE or bool(_LOOK_ALIKES.fullmatch(line.text))
    return not is_legible(line) or line.confidence < _UNSURE or (is_doubtful and _share(words, line.text) < 0.4)


def trials(lines: Sequence[Line], side: int) -> list[Line]:
    """The lines on which to try Tesseract, which is too slow to try on every picture."""
    doubted = [line for line in lines if is_large(line, side) and line.width > 3 * line.height and may_be(line)]
    hindi = sum(line.width for line in lines if line.devanagari and is_legible(line))
    is_much = sum(line.width for line in doubted) > max(0.25 * side, hindi)
    return sorted(doubted, key=lambda line: -line.width * line.height)[:_TRIALS] if is_much else []


def is_russian(line: Line) -> bool:
    """Tesseract makes Cyrillic letters of any script, but not Russian words."""
    words = (word for word in _words(line.text, 3) if _RUSSIAN.frequency(word) and not ENGLISH.frequency(word))
    return line.confidence >= _SURE_OF_RUSSIAN and is_legible(line) and _share(words, line.text) >= 0.4


def _words(text: str, shortest: int) -> list[str]:
    return re.findall(rf"[^\W\d_]{{{shortest},}}", text.lower())


def _share(words: Iterable[str], text: str) -> float:
    return sum(map(len, words)) / max(1, len(text))
