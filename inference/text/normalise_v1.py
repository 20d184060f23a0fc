"""The normaliser of text model 1, which takes every text for English or Hindi.

Bundles and heads that were trained on its output need it unchanged, mistakes included.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from inference.text import english, hindi, lookalikes
from inference.text.caching import cached_if_short
from inference.text.tokens import Normalised, Token, repaired, spread, tokenise, without_repeats


@dataclass(frozen=True)
class _AsEnglish:
    latin: bool

    def word(self, written: str) -> str:
        return _plain(written, self.latin)

    def spaced(self, written: str, start: int, step: int) -> Iterable[Token]:
        letters = "".join(lookalikes.fold(char, in_latin_text=self.latin)[:1] or char for char in written[::step])
        letters = english.restore_letters(letters)
        if not letters.isalpha():
            return [Token(written.lower(), start, start + len(written))]
        return spread(english.split_spaced(letters), start, step)


def normalise_v1(text: str) -> Normalised:
    tokens = list(tokenise(text, _AsEnglish(lookalikes.is_mostly_latin(text))))
    is_hindi = hindi.is_hindi([token.text for token in tokens if token.kind == "word"])
    respelled = (each for token in tokens for each in _respell(token, is_hindi))
    return Normalised(tuple(without_repeats(respelled)), is_hindi)


@cached_if_short
def _plain(word: str, latin: bool) -> str:
    folded = lookalikes.fold(word, in_latin_text=latin)
    return english.shorten_repeats(english.restore_letters(folded)) if folded.isascii() else folded


def _respell(token: Token, is_hindi: bool) -> Iterable[Token]:
    if token.kind != "word":
        return [token]
    return [replace(token, text=hindi.common_form(token.text))] if is_hindi else repaired(token)
