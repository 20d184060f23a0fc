"""Undoes two disguises of a word in Latin letters: digits and signs for letters, and stretched letters."""

import itertools
import re

from inference.languages.english import COMMON, KNOWN
from inference.languages.language import Language

CODE = re.compile(r"[a-z]\d{1,2}|\d{1,2}[a-z]|\d+(?:s|ms)|\d\ders|s\d\de\d\d")
"""A road, a model, a time, a team or an episode, which is no disguise: A55, 45s, 49ers, s02e05."""
_LONGEST = 40
LETTERS_FOR = {
    "0": "o", "1": "il", "2": "z", "3": "e", "4": "a", "5": "s", "6": "gb", "7": "t", "8": "b",
    "9": "g", "@": "a", "$": "s", "!": "i", "|": "il", "+": "t",
}  # fmt: skip
QUANTITY = re.compile(r"\$?\d+(st|nd|rd|th|'s|(?<=0)s|k|m|b|x|am|pm|km|kg|gb|mb|ft|hrs?|yrs?|mins?)?")


def restore_letters(word: str, language: Language) -> str:
    """Read `id10t` as `idiot`, and leave `2nd`, `mp3` and `covid19` alone."""
    stand_ins, frequency = sum(char in LETTERS_FOR for char in word), language.frequency
    if not stand_ins or stand_ins == len(word) or len(word) > _LONGEST or QUANTITY.fullmatch(word):
        return word
    choices = itertools.product(*(LETTERS_FOR.get(char, char) for char in word))
    best = max(map("".join, itertools.islice(choices, 64)), key=frequency)
    if frequency(word):
        return best if frequency(best) > frequency(word) + 2.5 else word
    has_inner_stand_in = re.search(r"[a-z][^a-z']+[a-z]", word)
    return best if has_inner_stand_in or frequency(best) >= (COMMON if len(word) < 5 else KNOWN) else word


def shorten_repeats(word: str, language: Language) -> str:
    """Read `stuuupid` as `stupid` and `cooool` as `cool`."""
    if not re.search(r"([a-z])\1\1", word):
        return word
    doubled, single = (re.sub(r"([a-z])\1{2,}", kept, word) for kept in (r"\1\1", r"\1"))
    return max(doubled, single, key=language.frequency)
