"""The languages that have a module, and which language a text is in."""

from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from inference.languages import (
    chinese,
    dutch,
    english,
    french,
    german,
    hindi,
    italian,
    polish,
    portuguese,
    russian,
    spanish,
)
from inference.languages.language import Language

ENGLISH, HINDI, CHINESE, OTHER = english.English(), hindi.Hindi(), chinese.Chinese(), Language()
LANGUAGES = (
    ENGLISH,
    HINDI,
    spanish.Spanish(),
    portuguese.Portuguese(),
    german.German(),
    french.French(),
    italian.Italian(),
    dutch.Dutch(),
    polish.Polish(),
    russian.Russian(),
    CHINESE,
)
_BY_CODE: dict[str | None, Language] = {each.code: each for each in LANGUAGES}
_WITH_WORD_LISTS = [each for each in LANGUAGES if each.has_word_list]
# The identifier takes short posts in the large languages for these, which few people post in.
_RARE = {"an", "br", "eo", "fo", "fy", "ga", "gl", "ht", "la", "lb", "nn", "oc", "qu", "sa", "se", "vo", "wa"}
# When the identifier is certain of one of these, no other language's claim counts.
_TRUSTED = {each.code for each in _WITH_WORD_LISTS if each is not ENGLISH} | {"mr", "ne", "tr", "id", "ms", "fi"}
_CERTAIN, _LIKELY = 0.9, 0.6
_LONGEST_SAMPLE = 1000


@cache
def _identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2 and code not in _RARE])
    return identifier


def language_of(code: str | None) -> Language:
    return _BY_CODE.get(code, OTHER)


def is_listed(word: str) -> bool:
    """Whether the word is in any language's word list."""
    return any(language.frequency(word) for language in _WITH_WORD_LISTS)


def identify(words: Sequence[str]) -> str | None:
    """The ISO 639-1 code for words in lower case, or `None` if unsure. Hindi in Roman script is `hi`."""
    words = [word for word in words[:_LONGEST_SAMPLE] if word[:1].isalpha()]
    guess, confidence = _identifier().classify(" ".join(words)[:_LONGEST_SAMPLE])
    by_words = _by_word_lists(words)
    if by_words in {None, ENGLISH.code} and (claimant := next((e for e in LANGUAGES if e.claims(words)), None)):
        return str(guess) if confidence >= _CERTAIN and guess in _TRUSTED else claimant.code
    if confidence >= _CERTAIN:
        return str(guess)
    return by_words or (guess if confidence >= _LIKELY and (len(words) > 2 or not "".join(words).isascii()) else None)


def _by_word_lists(words: Sequence[str]) -> str | None:
    """The language in which the words are common, if no other comes close. This settles short posts."""
    if len(words) < 2:
        return None
    means = ((sum(map(each.frequency, words)) / len(words), each.code) for each in _WITH_WORD_LISTS)
    (best, code), (second, _), *_ = sorted(means, reverse=True)
    return code if best >= 4 and best - second >= 0.7 else None
