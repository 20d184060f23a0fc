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
from inference.languages.caching import cached_if_short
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
_CODES = [each.code for each in _WITH_WORD_LISTS]
# The identifier takes short posts in the large languages for these, which few people post in.
_RARE = {"an", "br", "eo", "fo", "fy", "ga", "gl", "ht", "la", "lb", "nn", "oc", "qu", "sa", "se", "vo", "wa"}
# When the identifier is certain of one of these, no other language's claim counts.
_TRUSTED = {each.code for each in _WITH_WORD_LISTS if each is not ENGLISH} | {"mr", "ne", "tr", "id", "ms", "fi"}
_CERTAIN, _LIKELY = 0.9, 0.6
_CLEAR_LEAD = 1.0
_COMMON = 4
"""With English this far ahead in the word lists, the identifier would only agree, and is not asked."""
_LONGEST_SAMPLE = 1000


@cache
def identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2 and code not in _RARE])
    return identifier


def language_of(code: str | None) -> Language:
    return _BY_CODE.get(code, OTHER)


def is_listed(word: str) -> bool:
    """Whether the word is in any language's word list."""
    return any(_frequencies(word))


def is_one_word(left: str, right: str) -> bool:
    """Tell whether two runs of letters make a common word, and no language has them both as words."""
    if not (left + right).isalpha() or max(_frequencies(left + right)) < _COMMON:
        return False
    return not any(map(min, _frequencies(left), _frequencies(right)))


@cached_if_short
def _frequencies(word: str) -> tuple[float, ...]:
    return tuple(language.frequency(word) for language in _WITH_WORD_LISTS)


def identify(words: Sequence[str]) -> str | None:
    """The ISO 639-1 code for words in lower case, or `None` if unsure. Hindi in Roman script is `hi`."""
    words = [word for word in words[:_LONGEST_SAMPLE] if word[:1].isalpha()]
    by_words, lead = _by_word_lists(words)
    claimant = next((each for each in LANGUAGES if by_words in {None, ENGLISH.code} and each.claims(words)), None)
    if by_words == ENGLISH.code and lead >= _CLEAR_LEAD and not claimant and "".join(words).isascii():
        return by_words
    guess, confidence = identifier().classify(" ".join(words)[:_LONGEST_SAMPLE])
    if claimant:
        return str(guess) if confidence >= _CERTAIN and guess in _TRUSTED else claimant.code
    if confidence >= _CERTAIN:
        return str(guess)
    return by_words or (guess if confidence >= _LIKELY and (len(words) > 2 or not "".join(words).isascii()) else None)


def _by_word_lists(words: Sequence[str]) -> tuple[str | None, float]:
    """The language in which the words are common, if no other comes close, and its lead. This settles short posts."""
    if len(words) < 2:
        return None, 0.0
    means = (sum(column) / len(words) for column in zip(*map(_frequencies, words), strict=True))
    (best, code), (second, _), *_ = sorted(zip(means, _CODES, strict=True), reverse=True)
    return code if best >= 4 and best - second >= 0.7 else None, best - second
