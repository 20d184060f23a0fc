"""Text as people type it, to the words that the classifier reads, each with its place in the original.

A disguise is undone only into a word of the text's own language, and a word of any known language is left alone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import regex

from inference.languages import english
from inference.languages.caching import cached_if_short
from inference.languages.catalogue import ENGLISH, HINDI, identify, is_listed, language_of
from inference.languages.language import Language
from inference.text import lookalikes
from inference.text.markup import shown
from inference.text.stand_ins import CODE, restore_letters, shorten_repeats
from inference.text.tokens import Normalised, Token, respelled, spread, tokenise, without_repeats
from inference.text.unmask import unmask

_AT = regex.compile(r"\p{Cf}?@\p{Cf}?| ?[(\[]at[)\]] ?", regex.IGNORECASE)
_DOT = r"\p{Cf}?\.\p{Cf}?| ?[(\[](?:dot|\.)[)\]] ?"
_EMAIL = regex.compile(
    rf"(?<![\w.+-])[\w.+-]{{1,64}}(?:{_AT.pattern})[\w-]{{2,63}}(?:(?:{_DOT})[\w-]{{2,63}}){{1,4}}", regex.IGNORECASE
)
_LINK_OR_MENTION = regex.compile(r"(?:https?://|www\.|(?<!\w)@)\S+")
_WORD = regex.compile(r"[\p{L}\p{M}\d]+(?:'\p{L}+)?")
_EXCLAIMED = regex.compile(r"(?<![\w@$*!|+])([a-z]{2,40})!(?=(https?://|[a-z]{2,40}\b))", regex.IGNORECASE)
_VERY_COMMON = 5
_CLOCK = regex.compile(r"\d{1,2}h\d\d")
_RUDE_EMOJI = {"middle finger": "fuck you"}
_CHINESE = regex.compile(r"\p{Han}")


@dataclass(frozen=True)
class _InLanguage:
    language: str | None
    latin: bool

    def word(self, written: str) -> str:
        return _plain(written, self.language, self.latin)

    def spaced(self, written: str, start: int, step: int) -> Iterable[Token]:
        letters = self.word(written[::step])
        is_word = is_listed(letters)
        # Three words of one letter are ordinary in French or Russian.
        if not letters.isalpha() or len(letters) > len(written[::step]) or not (is_word or len(letters) > 3):
            return [Token(written.lower(), start, start + len(written))]
        is_whole = not letters.isascii() or (is_word and self.language != ENGLISH.code)
        return spread([letters] if is_whole else english.split_spaced(letters), start, step)


def normalise(text: str) -> Normalised:
    page = shown(text)
    read = _normalise_plain(page.text)
    if page.text == text:
        return read
    return replace(read, tokens=tuple(Token(t.text, *page.original(t.start, t.end), t.kind) for t in read.tokens))


def _normalise_plain(text: str) -> Normalised:
    found = _EMAIL.finditer(text) if _AT.search(text) else ()
    emails = [Token("email address", *each.span(), "link") for each in found]
    text = unmask(_EMAIL.sub(lambda found: " " * len(found[0]), text) if emails else text)
    text = _EXCLAIMED.sub(_parted, text) if "!" in text else text
    as_typed = _WORD.findall(lookalikes.lower(_LINK_OR_MENTION.sub(" ", text)))
    language, latin = identify(as_typed), lookalikes.is_mostly_latin(text)
    # Borrowed letters and digits make English look foreign, so no other language is believed until they are gone.
    assumed = language if language == ENGLISH.code else None
    tokens = list(tokenise(text, _InLanguage(assumed, latin)))
    if (undisguised := [token.text for token in tokens if token.kind == "word"]) != as_typed:
        language = _either(language, identify(undisguised))
    if language != assumed:
        tokens = list(tokenise(text, _InLanguage(language, latin)))
    is_english = language is None and not any(map(_is_foreign, undisguised))
    rules = ENGLISH if is_english else language_of(language)
    read = (each for token in tokens for each in _respell(token, text, rules))
    ordered = sorted([*read, *emails], key=lambda token: token.start)
    return Normalised(tuple(without_repeats(_joined(ordered))), language, rules)


def _parted(found: regex.Match[str]) -> str:
    """`idiot!Go` is two words, where `id!ot` is one. A space takes the mark's place, so that nothing moves."""
    sides = found[1].lower(), found[2].lower()
    are_words = all(english.frequency(side) >= (english.COMMON if len(side) > 3 else _VERY_COMMON) for side in sides)
    is_two = sides[1].endswith("://") or (are_words and not english.frequency("i".join(sides)))
    return f"{found[1]} " if is_two else found[0]


def _either(as_typed: str | None, undisguised: str | None) -> str | None:
    return undisguised if undisguised in {ENGLISH.code, HINDI.code} else as_typed or undisguised


def _is_foreign(word: str) -> bool:
    return not word.isascii() or (not english.frequency(word) and is_listed(word))


def _dictionary(code: str | None) -> Language:
    """The language whose words a disguise is undone into."""
    language = language_of(code)
    return language if language.has_word_list else ENGLISH


@cached_if_short
def _plain(written: str, language: str | None, latin: bool) -> str:
    word, dictionary = lookalikes.lower(written), _dictionary(language)
    if not word.isascii():
        word = _unmixed(written, word, language, latin)
    if CODE.fullmatch(word) or (language not in {None, ENGLISH.code} and _CLOCK.fullmatch(word)):
        return word
    if not word.isascii():
        return regex.sub(r"(\p{L})\1{2,}", r"\1\1", word)
    return shorten_repeats(restore_letters(word, dictionary), dictionary)


def _unmixed(written: str, word: str, language: str | None, latin: bool) -> str:
    """The word in one script, and without accents that only disguise it."""
    cyrillic, roman = len(regex.findall(r"\p{Cyrillic}", word)), len(regex.findall(r"\p{Latin}", word))
    dictionary = _dictionary(language)
    if cyrillic and (in_cyrillic := lookalikes.as_cyrillic(word)) and (not latin or dictionary.is_cyrillic):
        return in_cyrillic
    folded = lookalikes.fold(written, in_latin_text=latin)
    is_disguise = bool(roman) and regex.search(r"[\p{Cyrillic}\p{Greek}]", word)
    is_own = dictionary.frequency(word) if language else is_listed(word) and not cyrillic
    has_dictionary = language in {None, HINDI.code, dictionary.code}
    makes_a_word = has_dictionary and dictionary.frequency(restore_letters(folded, ENGLISH))
    return folded if is_disguise or (makes_a_word and (language == ENGLISH.code or not is_own)) else word


def _respell(token: Token, text: str, language: Language) -> Iterable[Token]:
    if token.kind == "emoji":
        return [replace(token, text=_RUDE_EMOJI.get(token.text, token.text))]
    if token.kind != "word":
        return [token]
    return respelled(token, language.respell(token.text, text[token.start : token.end], is_listed(token.text)))


def _joined(tokens: Sequence[Token]) -> Iterable[Token]:
    """Chinese has no spaces, so those between single characters only hide a word."""
    joined: list[Token] = []
    was_single = False
    for token in tokens:
        is_single = _CHINESE.fullmatch(token.text) is not None
        if is_single and was_single:
            joined[-1] = replace(joined[-1], text=joined[-1].text + token.text, end=token.end)
        else:
            joined.append(token)
        was_single = is_single
    return joined
