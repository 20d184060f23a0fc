"""Whether a line was read, and whether what was not read could be a caption."""

import re

import numpy as np
from PIL import Image

from inference.budget import Budget
from inference.languages import english, hindi
from inference.ocr import devanagari
from inference.ocr.lines import Line
from inference.ocr.tesseract import CYRILLIC, ink_of

SURE = 0.9
LEGIBLE = 0.6
_SMALLEST_DEVANAGARI = 14
# Drawn captions in six scripts that we cannot read nearly all pass 0.11.
_LEAST_LIKE_LETTERS = 0.09
_MOST_STRAYS = 4
_GREEK = re.compile("[\u0370-\u03ff]")


def is_legible(line: Line) -> bool:
    """Faced with a script that it lacks, the recogniser may be sure of a few characters and skip the rest."""
    # A character or two is more often a shape in the picture than a word.
    needed = SURE if len(line.text.replace(" ", "")) <= 2 else LEGIBLE
    return line.confidence >= needed and len(line.text) >= 0.5 * line.width / line.height


def is_large(line: Line, side: int) -> bool:
    """Whether it is as prominent as a caption, in a picture whose shorter side is `side`."""
    return line.height >= max(16, 0.035 * side) and line.width > 1.5 * line.height


def may_be_devanagari(line: Line) -> bool:
    """Whether to trace its letters and look, which takes longer than reading it did."""
    return line.height >= _SMALLEST_DEVANAGARI and not (is_legible(line) and _english_share(line) >= 0.5)


def _english_share(line: Line) -> float:
    words = (word for word in re.findall(r"\w{3,}", line.text.lower()) if english.frequency(word) >= 3)
    return sum(map(len, words)) / max(1, len(line.text))


def _is_foreign(line: Line) -> bool:
    """Or it may read such a script as the letters that it resembles, which make no words."""
    if not is_legible(line) or len(_GREEK.findall(line.text)) >= 3:
        return True
    makes_words = _english_share(line) >= 0.3 or hindi.DEVANAGARI.search(line.text)
    return line.confidence < 0.8 and not (makes_words or CYRILLIC.letter.search(line.text))


def has_unread_caption(lines: list[Line], image: Image.Image) -> bool:
    """Large lettering, and more of it than the one blurred sign that many photographs have."""
    side = min(image.size)
    large = [line for line in lines if is_large(line, side)]
    unread = [line for line in large if _is_foreign(line) and (line.devanagari or line.width > 2.5 * line.height)]
    if not _is_much(unread, side):
        return False
    width_read = sum(line.width for line in lines if not _is_foreign(line))
    are_strays = len(unread) <= _MOST_STRAYS and width_read > sum(line.width for line in unread)
    return _is_much([line for line in unread if not _is_shape(line, image, is_stray=are_strays)], side)


def _is_much(unread: list[Line], side: int) -> bool:
    enough = any(line.devanagari for line in unread) or sum(line.width / line.height for line in unread) >= 4
    return enough and sum(line.width for line in unread) > 0.25 * side


def _is_shape(line: Line, image: Image.Image, *, is_stray: bool) -> bool:
    """The detector takes a long shelf for a line, and the recogniser makes a letter or two of it.

    It takes a row of icons, keys or windows for one too. That looks like a faint caption, so it must be a stray.
    """
    is_short = len(line.text) <= 2
    if line.devanagari or not (is_short or is_stray):
        return False
    if (ink := ink_of(line, np.asarray(image), Budget())) is None:
        return False
    is_pattern = is_stray and ink.letter_likeness < _LEAST_LIKE_LETTERS
    return is_pattern or (is_short and devanagari.is_barred_shape(ink.mask))
