"""Text as people type it, to the words the classifier reads, each with its place in the original."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import emoji
import regex

from inference.text import english, hindi, lookalikes
from inference.text.caching import cached_if_short

Kind = Literal["word", "link", "mention", "emoji", "punctuation"]

_EMOTICONS = {
    ":)": "smile", ":-)": "smile", "=)": "smile", ":(": "sad", ":-(": "sad", ":'(": "crying", ";)": "wink",
    ";-)": "wink", ":d": "laugh", ":-d": "laugh", "xd": "laugh", ":p": "playful", ":-p": "playful",
    ":/": "unsure", ":o": "surprised", "<3": "love", "</3": "heartbroken", ">:(": "angry", "-_-": "annoyed",
}  # fmt: skip
_HIDDEN = r"[\p{Default_Ignorable_Code_Point}\p{Cf}]"
_LETTER = r"[\p{L}\p{N}\u24b6-\u24e9\U0001f130-\U0001f149]"
_STEM = rf"{_LETTER}(?:{_LETTER}|\p{{M}}|{_HIDDEN})*"
_ALONE = rf"[\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}\d@$](?!{_LETTER}|\p{{M}}|['’]\p{{L}})"
_PIECE = regex.compile(
    rf"""(?P<link>(?:https?://|www\.)[^\s<>"]*[\w/=])
    |(?<!\S)(?P<emoticon>\L<emoticons>)(?!\S)
    |(?P<spaced>{_ALONE}(?P<gap>[ .*_/\-\u00a0\u2009]|\.\ ){_ALONE}(?:(?P=gap){_ALONE})+)
    |(?P<mention>@\w+(?![\w$@]))
    |\#(?P<hashtag>\p{{L}}[\p{{L}}\p{{N}}\p{{M}}]*)
    |(?P<word>(?:[@$]{_HIDDEN}*)?{_STEM}(?:(?:[@$*]{{1,5}}|[!|+'’]){_HIDDEN}*{_STEM})*\${{0,2}})
    |(?P<emoji>(?=[\p{{Extended_Pictographic}}\p{{Regional_Indicator}}])\X)
    |(?P<punctuation>(?P<mark>[^\s\p{{C}}\p{{M}}])(?P=mark)*)""",
    regex.VERBOSE | regex.IGNORECASE,
    emoticons=list(_EMOTICONS),
)
_CAMEL_CASE_PART = regex.compile(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{N}+|[\p{Lo}\p{Lm}\p{M}]+")


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    start: int
    end: int
    kind: Kind = "word"


@dataclass(frozen=True)
class Normalised:
    tokens: tuple[Token, ...]
    hindi: bool

    def text(self) -> str:
        """What the classifier reads."""
        return regex.sub(r" (?=[.,!?;:])", "", " ".join(token.text for token in self.tokens))

    @property
    def words(self) -> list[Token]:
        return [token for token in self.tokens if token.kind == "word"]


def normalise(text: str) -> Normalised:
    tokens = list(_tokens(text, lookalikes.is_mostly_latin(text)))
    is_hindi = hindi.is_hindi([token.text for token in tokens if token.kind == "word"])
    respelled = itertools.chain.from_iterable(_respell(token, is_hindi) for token in tokens)
    return Normalised(tuple(_without_repeats(respelled)), is_hindi)


def _tokens(text: str, latin: bool) -> Iterator[Token]:
    for match in _PIECE.finditer(text):
        piece, (start, end) = match.group(), match.span()
        if match["link"]:
            yield Token("link", start, end, "link")
        elif match["emoticon"]:
            yield Token(_EMOTICONS[piece.casefold()], start, end, "emoji")
        elif match["emoji"]:
            name = emoji.demojize(piece, delimiters=("", " ")).replace("_", " ").lower()
            yield Token(regex.sub(r" \S+ skin tone", "", lookalikes.visible(name)).strip(), start, end, "emoji")
        elif match["spaced"]:
            yield from _spaced_words(piece, start, 1 + len(match["gap"]), latin)
        elif match["hashtag"]:
            for part in _CAMEL_CASE_PART.finditer(text, start + 1, end):
                yield Token(_plain(part.group(), latin), *part.span())
        elif match["mention"] and english.frequency(_plain(piece, latin)) < english.COMMON:
            yield Token("@user", start, end, "mention")
        elif match["punctuation"]:
            yield Token(lookalikes.fold(piece[0], in_latin_text=True)[:1], start, end, "punctuation")
        else:
            yield Token(_plain(piece, latin), start, end)


@cached_if_short
def _plain(word: str, latin: bool) -> str:
    folded = lookalikes.fold(word, in_latin_text=latin)
    return english.shorten_repeats(english.restore_letters(folded)) if folded.isascii() else folded


def _spaced_words(piece: str, start: int, step: int, latin: bool) -> Iterator[Token]:
    """Read `a n i d i o t`: the spacing hides where one word ends, so the dictionary decides."""
    letters = "".join(lookalikes.fold(char, in_latin_text=latin)[:1] or char for char in piece[::step])
    letters = english.restore_letters(letters)
    if not letters.isalpha():
        yield Token(piece.lower(), start, start + len(piece))
        return
    words = english.segment(letters)
    if len(letters) <= 12 and not all(map(english.frequency, words)):
        words = (letters,)
    yield from _spread(words, start, step)


def _spread(words: Sequence[str], start: int, step: int = 1) -> Iterator[Token]:
    for word in words:
        yield Token(word, start, start + (len(word) - 1) * step + 1)
        start += len(word) * step


def _respell(token: Token, is_hindi: bool) -> Iterator[Token]:
    word = token.text
    if token.kind != "word":
        yield token
    elif is_hindi:
        yield replace(token, text=hindi.common_form(word))
    elif not (word.isascii() and word.isalpha()) or english.frequency(word):
        yield token
    elif (corrected := english.correct_typo(word)) != word:
        yield replace(token, text=corrected)
    elif len(word) == token.end - token.start:
        yield from _spread(english.split_merged(word), token.start)
    else:
        yield replace(token, text=" ".join(english.split_merged(word)))


def _without_repeats(tokens: Iterator[Token]) -> Iterator[Token]:
    """A row of one emoji, or of mentions, says no more than the first and would crowd out the words."""
    for (text, kind), run in itertools.groupby(tokens, key=lambda token: (token.text, token.kind)):
        same = list(run)
        if text and kind == "word":
            yield from same
        elif text:
            yield replace(same[0], end=same[-1].end)
