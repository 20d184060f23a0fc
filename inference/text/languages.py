"""Which language a text is in, and which words that language has."""

from collections.abc import Sequence
from functools import cache

import wordfreq
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from inference.text import english, hindi

# Those whose words we know, so that none of them is taken for disguised English.
WITH_WORD_LISTS = ("en", "es", "pt", "de", "fr", "it", "nl", "pl", "ru")
# The identifier takes short posts in the large languages for these, which few people post in.
_RARE = {"an", "br", "eo", "fo", "fy", "ga", "gl", "ht", "la", "lb", "nn", "oc", "qu", "sa", "se", "vo", "wa"}
_CERTAIN, _LIKELY = 0.9, 0.6
_LONGEST_SAMPLE = 1000


@cache
def _identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2 and code not in _RARE])
    return identifier


@cache
def _common_words(language: str) -> dict[str, float]:
    bands = enumerate(wordfreq.get_frequency_list(language, "small"))
    return {word: zipf for band, words in bands if (zipf := 9 - band / 100) for word in words}


def frequency(word: str, language: str) -> float:
    """On the Zipf scale, and 0 for a word that is not listed. `language` is one of `WITH_WORD_LISTS`."""
    return english.frequency(word) if language == "en" else _common_words(language).get(word, 0.0)


def is_word(word: str) -> bool:
    return any(frequency(word, language) for language in WITH_WORD_LISTS)


def identify(words: Sequence[str]) -> str | None:
    """The ISO 639-1 code for words in lower case, or `None` if unsure. Hindi in Roman script is `hi`."""
    words = [word for word in words[:_LONGEST_SAMPLE] if word[:1].isalpha()]
    guess, confidence = _identifier().classify(" ".join(words)[:_LONGEST_SAMPLE])
    by_words = _by_word_lists(words)
    # The identifier knows Hindi only in Devanagari, and gives its Roman form any name at all.
    if by_words in {None, "en"} and hindi.is_hindi(words):
        is_other = confidence >= _CERTAIN and guess in {*WITH_WORD_LISTS[1:], "mr", "ne", "tr", "id", "ms", "fi"}
        return guess if is_other else "hi"
    if confidence >= _CERTAIN:
        return str(guess)
    return by_words or (guess if confidence >= _LIKELY and (len(words) > 2 or not "".join(words).isascii()) else None)


def _by_word_lists(words: Sequence[str]) -> str | None:
    """The language in which the words are common, if no other comes close. It settles short posts."""
    if len(words) < 2:
        return None
    means = ((sum(frequency(word, each) for word in words) / len(words), each) for each in WITH_WORD_LISTS)
    (best, language), (second, _), *_ = sorted(means, reverse=True)
    return language if best >= 4 and best - second >= 0.7 else None
