"""English word frequencies, and the repairs they allow: typos and merged words."""

import itertools
import math
import re
import string
from collections.abc import Callable, Sequence
from functools import cache

import wordfreq

from inference.languages.caching import cached_if_short
from inference.languages.language import Language

# Frequencies are on the Zipf scale: 3 is once in a million words, 6 once in a thousand.
KNOWN = 1.8
COMMON = 2.8
_LONGEST_WORD = 20
_PLAIN_WORD = re.compile(r"(?<![\w#@/.])[A-Za-z]{5,}\b(?![@/]|\.[a-z])")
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


def correct_typo(word: str) -> str:
    """The common word one swapped pair or one missing letter away, if `word` is none."""
    if frequency(word) or not 4 <= len(word) <= _LONGEST_WORD:
        return word
    swapped = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1))
    completed = (word[:i] + c + word[i:] for i in range(1, len(word) + 1) for c in string.ascii_lowercase)
    best = max(filter(frequencies("en").get, itertools.chain(swapped, completed)), key=frequency, default=word)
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


@cached_if_short
def repair(word: str) -> Sequence[str]:
    """The word with its typo corrected, or the words that were run together in it."""
    if not (word.isascii() and word.isalpha()):
        return (word,)
    corrected = correct_typo(word)
    return (corrected,) if corrected != word else split_merged(word)


class English(Language):
    code = "en"
    has_word_list = True
    negation = r"not?|never|nor|cannot|dont|.*n't"
    expletives = r"(mother)?fuck(ing|in'?|en)|f[*ck]{1,3}(ing|in|n)|(god)?dam(n|ned)|bloody|frigging|effing"
    address = "you"
    has_local_rewriter = True
    bytes_a_token = 2

    def frequency(self, word: str) -> float:
        return frequency(word)

    def respell(self, word: str, written: str, is_listed: bool) -> Sequence[str]:
        if is_listed:
            return [word]
        mended = repair(word)
        # A capital marks a name, unless it opens with one of the commonest words, as `Ihate` does.
        is_name = written.istitle() and (len(mended) == 1 or frequency(mended[0]) < 6)
        return [word] if is_name else mended

    def part_words(self, line: str, is_listed: Callable[[str], bool]) -> str:
        def parted(found: re.Match[str]) -> str:
            word = found[0].lower()
            cuts = itertools.accumulate(map(len, [word] if is_listed(word) else split_merged(word)), initial=0)
            return " ".join(found[0][start:end] for start, end in itertools.pairwise(cuts))

        return _PLAIN_WORD.sub(parted, line)
