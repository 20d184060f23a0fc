"""Cuts a text into the units that a list's terms are compared with."""

import itertools
import string
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace

import regex

from inference.languages import english
from inference.languages.catalogue import CHINESE, is_listed
from inference.languages.language import Language
from inference.text import lookalikes
from inference.text.lists.digits import DigitSpellings, is_code
from inference.text.stand_ins import restore_letters, shorten_repeats
from inference.text.tokens import Normalised, Token, tokenise
from inference.text.unmask import unmask

_HAN = regex.compile(r"\p{Han}")
_HAN_OR_OTHER = regex.compile(r"\p{Han}|\P{Han}+")
# "l'acme" and "acme's" hold the word. "don't" does not hold "don".
_ATTACHED = regex.compile(r"(?:[ldj]'|qu')?(.+?)(?:'s)?", regex.DOTALL)
_JOINERS = {"-", "_"}
_MOST_STARS = 2
# Two letters with no change of case between them to part two words.
_RUN_ON = regex.compile("[A-Za-z][a-z]|[A-Z][A-Z]")
_COMMONEST = 5.5


@dataclass(frozen=True, slots=True)
class Unit:
    """A word, a mark of punctuation, or one Chinese character."""

    text: str
    start: int
    end: int
    opens_word: bool = True
    closes_word: bool = True


class _Spelling(Language):
    """Undoes a disguise only into one of these words. The model's dictionaries lack brands and slang."""

    def __init__(self, words: Container[str], *, as_written: bool) -> None:
        self._words, self._as_written = words, as_written

    def frequency(self, word: str) -> float:
        return 5.0 * (word in self._words)

    def word(self, written: str) -> str:
        word = lookalikes.lower(written)
        # A dictionary holds some disguises too, such as `n00b`.
        is_own_word = is_code(word) if regex.search(r"\d", word) else is_listed(word)
        if self._as_written or word in self._words or is_own_word:
            return word
        return next((each for each in self._undisguised(written, word) if each in self._words), word)

    def spaced(self, written: str, start: int, step: int) -> Iterable[Token]:
        letters = written[::step]
        # The row may begin with a word of one letter, as in "a z o r b".
        for skipped in (0, 1):
            if not self._as_written and (word := self.word(letters[skipped:])) in self._words:
                return [Token(word, start + skipped * step, start + len(written))]
        return [Token(each.lower(), start + i * step, start + i * step + 1) for i, each in enumerate(letters)]

    def _undisguised(self, written: str, word: str) -> Iterator[str]:
        folded = lookalikes.fold(written, in_latin_text=True)
        yield shorten_repeats(restore_letters(folded, self), self)
        if not word.isascii():
            yield lookalikes.as_cyrillic(word) or word
        if 0 < folded.count("*") <= _MOST_STARS:
            pattern = folded.replace("%", "%%").replace("*", "%s")
            yield from (pattern % each for each in itertools.product(string.ascii_lowercase, repeat=folded.count("*")))


_AS_WRITTEN = _Spelling((), as_written=True)


def as_written(text: str) -> list[Unit]:
    """In lower case, with no disguise undone."""
    return _units(tokenise(text, _AS_WRITTEN), text)


def undisguised(text: str, words: Container[str], digits: DigitSpellings) -> list[Unit]:
    """With each disguise of one of `words` undone. `digits` holds the same words."""
    return _units(tokenise(digits.spelt_out(unmask(text)), _Spelling(words, as_written=False)), text)


def as_the_model_reads(text: str, normalised: Normalised) -> list[Unit]:
    """The model parts words that were run together. That counts only among the commonest words, as in `youidiot`."""
    runs: list[list[Unit]] = []
    for unit in _units(normalised.tokens, text):
        # Parts that cannot be given a place each share the whole word's.
        is_next = runs and unit.start == runs[-1][-1].end and _RUN_ON.match(text, unit.start - 1)
        if not is_next and not (runs and unit.start == runs[-1][-1].start and unit.text.isascii()):
            runs.append([])
        runs[-1].append(unit)
    return [unit for run in runs for unit in _whole_or_inside(run)]


def _whole_or_inside(run: list[Unit]) -> list[Unit]:
    """A name such as `hellbombtattoo` parts into words too."""
    if sum(english.frequency(unit.text) < _COMMONEST for unit in run) <= 1:
        return run
    return [replace(unit, opens_word=unit is run[0], closes_word=unit is run[-1]) for unit in run]


def _units(tokens: Iterable[Token], text: str) -> list[Unit]:
    units = []
    for token in tokens:
        if token.kind == "word":
            units += _chinese(token) if _HAN.search(token.text) else _words(token)
        elif token.text not in _JOINERS:
            units.append(Unit(text[token.start : token.end].lower().removeprefix("@") or "@", token.start, token.end))
    return units


def _words(token: Token) -> list[Unit]:
    if "'" in token.text and (found := _ATTACHED.fullmatch(token.text)):
        return [Unit(found[1], token.start + found.start(1), token.end - (len(token.text) - found.end(1)))]
    return [Unit(word, token.start, token.end) for word in token.text.split()]


def _chinese(token: Token) -> list[Unit]:
    cuts = set(itertools.accumulate(map(len, CHINESE.split(token.text)), initial=0))
    lines_up = len(token.text) == token.end - token.start
    return [
        Unit(
            found[0],
            token.start + found.start() * lines_up,
            token.start + found.end() if lines_up else token.end,
            opens_word=found.start() in cuts,
            closes_word=found.end() in cuts,
        )
        for found in _HAN_OR_OTHER.finditer(token.text)
    ]
