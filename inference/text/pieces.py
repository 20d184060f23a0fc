"""Cuts a text into the pieces that the text model also reads alone, since harmless words dilute harmful ones.

A piece loses its context, and so can raise a false alarm. So a text is cut where its author paused, and is cut
blindly only where it runs on with no pause.
"""

import itertools
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import regex

from inference.languages import english
from inference.text.tokens import Normalised, Span, Token

_SHORT = 20
"""Two sentences with no more words than this may say one thing together."""
_WINDOWS = (9, 3), (18, 6)
"""Each a number of words, and the step from one window to the next."""
_LEAST_LEFT_OUT = 14
"""In bytes. Without so few, the rest scores as the whole does."""
_FILLER_RUN, _FILLER_LENGTH = 3, 17
_OPENS_SENTENCES = 4.5
"""A word this common has a capital only at the start of a sentence, or in a title."""
_LETTER = regex.compile(r"\p{L}")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{Thai}\p{Myanmar}\p{Khmer}]{1,4}")
_STOPS, _COMMAS = frozenset(".!?。।؟|"), frozenset(",;:、،()")


class _Pause(IntEnum):
    NONE = 0
    CLAUSE = 1
    CAPITAL = 2
    FILLER = 3
    SENTENCE = 4


_LONGEST_UNCUT = {_Pause.FILLER: 0, _Pause.CAPITAL: 12, _Pause.CLAUSE: 26, _Pause.NONE: 26}
"""By each kind of pause, the most words that a part may have and not be cut at those."""


class _Word(NamedTuple):
    start: int
    end: int
    pause: _Pause
    """What comes after it."""
    reach: int
    """The end of the numbers, emoji and punctuation that belong with it."""


class Piece(NamedTuple):
    start: int
    end: int
    is_fragment: bool
    """Whether it is less than a sentence."""


def pieces(text: str, normalised: Normalised) -> list[Piece]:
    """The sentences, each two short ones in a row, and the parts of long ones."""
    found: dict[Span, Piece] = {}
    for piece in _cut(_words(text, normalised.tokens), _Pause.SENTENCE):
        found.setdefault(piece[:2], piece)
    size = len(text.encode(errors="replace"))
    return [p for p in found.values() if size - len(text[p.start : p.end].encode(errors="replace")) >= _LEAST_LEFT_OUT]


def _cut(words: Sequence[_Word], pause: _Pause) -> Iterator[Piece]:
    """Cut at each pause of this strength, and then cut the parts at weaker ones."""
    if pause == _Pause.NONE:
        for size, step in _WINDOWS:
            for first in (*range(0, len(words) - size, step), len(words) - size):
                yield Piece(words[first].start, words[first + size - 1].end, True)
        return
    ends = [place + 1 for place, word in enumerate(words[:-1]) if word.pause >= pause]
    parts = [words[start:end] for start, end in itertools.pairwise([0, *ends, len(words)]) if start < end]
    pairs = ([*one, *other] for one, other in itertools.pairwise(parts) if len(one) + len(other) <= _SHORT)
    for first, *_, last in (part for part in (*parts, *pairs) if len(part) > 1):
        # A sentence is read with the numbers after it, which may be what it exposes, and then without them.
        is_padded = pause < _Pause.SENTENCE and last.reach - last.end >= _FILLER_LENGTH
        yield Piece(first.start, last.end if is_padded else last.reach, pause == _Pause.CLAUSE)
    weaker = _Pause(pause - 1)
    for part in parts:
        if len(part) > _LONGEST_UNCUT[weaker]:
            yield from _cut(part, weaker)


def _words(text: str, tokens: Sequence[Token]) -> list[_Word]:
    places = [place for place, token in enumerate(tokens) if token.kind == "word" and _LETTER.search(token.text)]
    words = []
    for place, following in itertools.pairwise([*places, len(tokens)]):
        token, between = tokens[place], tokens[place + 1 : following]
        *inner, (start, end) = _units(text, token)
        words += [_Word(*span, _Pause.NONE, span[1]) for span in inner]
        pause = _pause(text, token, between, tokens[following]) if following < len(tokens) else _Pause.SENTENCE
        own = list(itertools.takewhile(lambda each: each.kind != "link", between))
        words.append(_Word(start, end, pause, own[-1].end if own else end))
    return words


def _units(text: str, token: Token) -> list[Span]:
    """A run of a script with no spaces counts as a word for every few letters."""
    return [found.span() for found in _UNSPACED.finditer(text, token.start, token.end)] or [(token.start, token.end)]


def _pause(text: str, before: Token, between: Sequence[Token], after: Token) -> _Pause:
    gap, marks = text[before.end : after.start], {each.text for each in between if each.kind == "punctuation"}
    is_inside_a_name = gap == "." or regex.search(r"\d\.\d", gap)
    if regex.search(r"\n|<(?:br|/p)\b", gap) or any(each.kind == "link" for each in between):
        return _Pause.SENTENCE
    if marks & _STOPS and not is_inside_a_name:
        return _Pause.SENTENCE
    is_unmarked_start = (
        text[after.start - 1].isspace()
        and text[after.start : after.end].istitle()
        and text[before.start : before.end].islower()
        and english.frequency(after.text) >= _OPENS_SENTENCES
        and after.text.partition("'")[0] != "i"
    )
    others = [each for each in between if each.kind != "punctuation"]
    if len(others) >= _FILLER_RUN or len(gap) >= _FILLER_LENGTH:
        return _Pause.FILLER
    if is_unmarked_start:
        return _Pause.CAPITAL
    return _Pause.CLAUSE if marks & (_COMMAS | _STOPS) or any(e.kind == "emoji" for e in others) else _Pause.NONE
