"""What a language can tell the rest of the code. Each language's module overrides what it needs to."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import wordfreq


@cache
def common_words(code: str) -> dict[str, float]:
    bands = enumerate(wordfreq.get_frequency_list(code, "small"))
    return {word: zipf for band, words in bands if (zipf := 9 - band / 100) for word in words}


class Language:
    """As it stands, this is a language that has no module: its words are left as written, and never replaced."""

    code = ""
    """ISO 639-1."""
    has_word_list = False
    """Whether to load its words from `wordfreq`. None of them is then taken for a disguised English word."""
    negation = ""
    """A pattern for the words that turn a sentence round. A rewrite may not drop one."""
    expletives = ""
    """A pattern for swear words that only add force to the next word, so that a sentence survives without them."""
    address = ""
    """A pattern for what opens a name that someone is called, as "you" does in "you idiot"."""
    word_gap = " "
    capitalises_nouns = False
    is_cyrillic = False
    respells_in_another_script = False
    has_local_rewriter = False
    bytes_a_token = 1
    """The least that a language model's token holds, which sets how long a reply it is allowed."""

    def frequency(self, word: str) -> float:
        """On the Zipf scale, where 3 is once in a million words and 6 once in a thousand. 0 if it is not listed."""
        return common_words(self.code).get(word, 0.0) if self.has_word_list else 0.0

    def claims(self, words: Sequence[str]) -> bool:
        """Whether the words are in this language, though written in a way that the identifier does not know."""
        return False

    def respell(self, word: str, written: str, is_listed: bool) -> Sequence[str]:
        """The words that the text model should read for one word. `is_listed` means in any language's word list."""
        return [word]

    def part_words(self, line: str, is_listed: Callable[[str], bool]) -> str:
        """Put back the spaces that OCR missed in a line."""
        return line

    def split(self, word: str) -> Sequence[str]:
        """The parts of a run of letters that can be edited one by one."""
        return [word]

    def is_common(self, word: str, least: float) -> bool:
        """Whether a word is frequent enough for a rewrite to add or drop it."""
        return self.frequency(word) >= least

    def negates(self, word: str) -> bool:
        return re.fullmatch(self.negation, word) is not None
