"""The normaliser of text model 1, which takes every text for English or Hindi.

Bundles and heads that were trained on its output need it unchanged, mistakes included.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from inference.languages import english, hindi
from inference.languages.caching import cached_if_short
from inference.languages.catalogue import ENGLISH, HINDI, identify
from inference.text import lookalikes
from inference.text.stand_ins import restore_letters, shorten_repeats
from inference.text.tokens import Normalised, Token, respelled, spread, tokenise, without_repeats


@dataclass(frozen=True)
class _AsEnglish:
    latin: bool

    def word(self, written: str) -> str:
        return _plain(written, self.latin)

    def spaced(self, written: str, start: int, step: int) -> Iterable[Token]:
        letters = "".join(lookalikes.fold(char, in_latin_text=self.latin)[:1] or char for char in written[::step])
        letters = restore_letters(letters, ENGLISH)
        if not letters.isalpha():
            return [Token(written.lower(), start, start + len(written))]
        return spread(english.split_spaced(letters), start, step)


def normalise_v1(text: str) -> Normalised:
    tokens = list(tokenise(text, _AsEnglish(lookalikes.is_mostly_latin(text))))
    words = [token.text for token in tokens if token.kind == "word"]
    is_hindi = hindi.is_hindi(words)
    read = (each for token in tokens for each in _respell(token, is_hindi))
    return Normalised(tuple(without_repeats(read)), identify(words), HINDI if is_hindi else ENGLISH)


@cached_if_short
def _plain(word: str, latin: bool) -> str:
    folded = lookalikes.fold(word, in_latin_text=latin)
    return shorten_repeats(restore_letters(folded, ENGLISH), ENGLISH) if folded.isascii() else folded


def _respell(token: Token, is_hindi: bool) -> Iterable[Token]:
    if token.kind != "word":
        return [token]
    return respelled(token, [hindi.common_form(token.text)] if is_hindi else english.repair(token.text))
