"""English word frequencies, and the repairs they allow: digits for letters, typos, merged words."""

import itertools
import math
import re
import string
from collections.abc import Callable
from functools import cache

import wordfreq

from inference.text.caching import cached_if_short

# Frequencies are on the Zipf scale: 3 is once in a million words, 6 once in a thousand.
KNOWN = 1.8
COMMON = 2.8
_LONGEST_WORD = 20
_LETTERS_FOR = {
    "0": "o", "1": "il", "2": "z", "3": "e", "4": "a", "5": "s", "6": "gb", "7": "t", "8": "b",
    "9": "g", "@": "a", "$": "s", "!": "i", "|": "il", "+": "t",
}  # fmt: skip
_QUANTITY = re.compile(r"\$?\d+(st|nd|rd|th|'s|(?<=0)s|k|m|b|x|am|pm|km|kg|gb|mb|ft|hrs?|yrs?|mins?)?")
_SHORT_WORDS = frozenset(
    "a i u am an as at be by do go he hi if im in is it me my no of oh ok on or so to up us we".split()
)


@cache
def frequencies(language: str) -> dict[str, float]:
    bands = enumerate(wordfreq.get_frequency_list(language))
    found = {word: zipf for band, words in bands if (zipf := 9 - band / 100) >= KNOWN for word in words}
    # The library would otherwise keep the whole list, of which two thirds are too rare to use.
    wordfreq.get_frequency_list.cache_clear()
    return found


def frequency(word: str) -> float:
    return frequencies("en").get(word, 0.0)


def restore_letters(word: str, frequency: Callable[[str], float] = frequency) -> str:
    """Read `id10t` as `idiot`, and leave `2nd`, `mp3` and `covid19` alone."""
    stand_ins = sum(char in _LETTERS_FOR for char in word)
    if not stand_ins or stand_ins == len(word) or len(word) > 2 * _LONGEST_WORD:
        return word
    if _QUANTITY.fullmatch(word):
        return word
    choices = itertools.product(*(_LETTERS_FOR.get(char, char) for char in word))
    best = max(map("".join, itertools.islice(choices, 64)), key=frequency)
    if frequency(word):
        return best if frequency(best) > frequency(word) + 2.5 else word
    has_inner_stand_in = re.search(r"[a-z][^a-z']+[a-z]", word)
    return best if has_inner_stand_in or frequency(best) >= (COMMON if len(word) < 5 else KNOWN) else word


def shorten_repeats(word: str, frequency: Callable[[str], float] = frequency) -> str:
    """Read `stuuupid` as `stupid` and `cooool` as `cool`."""
    if not re.search(r"([a-z])\1\1", word):
        return word
    return max(re.sub(r"([a-z])\1{2,}", r"\1\1", word), re.sub(r"([a-z])\1{2,}", r"\1", word), key=frequency)


def correct_typo(word: str) -> str:
    """The common word one swapped pair or one missing letter away, if `word` is none."""
    if frequency(word) or not 4 <= len(word) <= _LONGEST_WORD:
        return word
    swapped = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1))
    completed = (word[:i] + c + word[i:] for i in range(1, len(word) + 1) for c in string.ascii_lowercase)
    best = max(itertools.chain(swapped, completed), key=frequency)
    return best if frequency(best) >= COMMON else word


def _cost(piece: str) -> float:
    zipf = frequency(piece)
    if not zipf or (len(piece) <= 2 and piece not in _SHORT_WORDS) or (len(piece) == 3 and zipf < 3.3):
        return 9 + 1.5 * len(piece)
    return 9 - zipf


@cached_if_short
def segment(letters: str) -> tuple[str, ...]:
    """The likeliest words in a run of letters. Stretches that are no word stay in one piece."""
    cost = [0.0] + [math.inf] * len(letters)
    cut = [0] * (len(letters) + 1)
    for end in range(1, len(letters) + 1):
        starts = range(max(0, end - _LONGEST_WORD), end)
        cost[end], cut[end] = min((cost[start] + _cost(letters[start:end]), start) for start in starts)
    pieces, end = [], len(letters)
    while end:
        pieces.append(letters[cut[end] : end])
        end = cut[end]
    return tuple(reversed(pieces))


def split_spaced(letters: str) -> tuple[str, ...]:
    """Read `a n i d i o t`: the spacing hides where one word ends, so the dictionary decides."""
    words = segment(letters)
    return (letters,) if len(letters) <= 12 and not all(map(frequency, words)) else words


def split_merged(word: str) -> tuple[str, ...]:
    """Read `youidiot` as two words. A name, which splits only into unlikely ones, stays whole."""
    if frequency(word) or len(word) < 5:
        return (word,)
    pieces = segment(word)
    plausible = sum(map(_cost, pieces)) <= 1.15 * len(word) and all(_cost(p) < 9 for p in pieces)
    return pieces if plausible else (word,)
