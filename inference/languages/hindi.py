"""Brings Roman Hindi, in its many spellings, together with Devanagari.

The common form is Devanagari because the multilingual encoder was aligned with English on it:
what the classifier learns from English posts then carries over.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache

from inference.languages import english
from inference.languages.caching import cached_if_short
from inference.languages.language import Language

DEVANAGARI = re.compile("[\u0900-\u0963\u0970-\u097f]")

_CONSONANTS = zip(
    "कखगघङचछजझञटठडढणतथदधनपफबभमयरलळवशषसह",
    "k kh g gh n ch chh j jh n t th d dh n t th d dh n p f b bh m y r l l v sh sh s h".split(),
    strict=True,
)
_VOWEL_SOUNDS = "aa i i u u ri e ai o au o e".split()
# "A" is a consonant's inherent vowel, and "<" a sign that replaces it.
_ROMAN = str.maketrans(
    {letter: sound + "A" for letter, sound in _CONSONANTS}
    | {sign: "<" + sound for sign, sound in zip("ािीुूृेैोौॉॅ", _VOWEL_SOUNDS, strict=True)}
    | dict(zip("आइईउऊऋएऐओऔऑऍ", _VOWEL_SOUNDS, strict=True))
    | {"अ": "a", "्": "<", "ं": "n", "ँ": "n", "ः": "h", "़": ""}
)
_SAME_SOUND = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        ("ph", "f"), ("w", "v"), ("z", "j"), ("q|ck", "k"), ("x", "ks"), ("c+h+", "c"), ("sh", "s"),
        ("ee", "i"), ("oo", "u"), ("(?<=[aeiou])y(?=[ei])", ""), ("(?<!a)[ae][ie]|ey$", "e"), ("[ao]u", "o"),
        ("m(?=[bp])", "n"), (r"(.)\1+", r"\1"), ("(?<=.)a(?=.)", ""),
    ]
]  # fmt: skip
_CHAT_SPELLINGS = {
    "h": "है", "he": "है", "k": "के", "m": "में", "me": "में", "b": "भी", "n": "न", "to": "तो", "ni": "नहीं",
    "nai": "नहीं", "hum": "हम", "ye": "ये", "wo": "वो", "mai": "मैं", "main": "मैं", "hu": "हूं", "is": "इस",
    "us": "उस", "in": "इन", "un": "उन", "bhai": "भाई", "gye": "गए",
    "or": "और", "kyu": "क्यों", "kyun": "क्यों", "bohot": "बहुत", "bahot": "बहुत", "toh": "तो",
    "yeh": "यह", "woh": "वह", "sub": "सब", "hume": "हमें", "humare": "हमारे", "humara": "हमारा",
}  # fmt: skip


def romanise(word: str) -> str:
    return re.sub("A<|<|A$", "", word.translate(_ROMAN)).replace("A", "a")


def sound_key(roman: str) -> str:
    """What the spellings of one word share: `nahi`, `nahee` and `nhi` have one key."""
    for pattern, replacement in _SAME_SOUND:
        roman = pattern.sub(replacement, roman)
    return roman


@cache
def _words_by_sound() -> dict[str, list[tuple[str, str, float]]]:
    index = defaultdict(list)
    for word, zipf in english.frequencies("hi").items():
        if DEVANAGARI.match(word):
            # A final nasal is as often left out as written.
            for roman in {romanise(word), romanise(word.rstrip("ंँ"))}:
                index[sound_key(roman)].append((word, roman, zipf))
    return dict(index)


@cached_if_short
def _look_up(roman: str) -> tuple[str, float]:
    """The likeliest Hindi word with this sound, and its frequency."""
    candidates = _words_by_sound().get(sound_key(roman), [(roman, roman, 0.0)])
    word, _, zipf = max(candidates, key=lambda c: c[2] + 5 * SequenceMatcher(None, roman, c[1]).ratio())
    return word, zipf


@cached_if_short
def _may_be_common(roman: str) -> bool:
    """Most English words are told from Hindi by this alone, which spares `_look_up` its comparing of spellings."""
    return any(zipf >= 4.5 for _, _, zipf in _words_by_sound().get(sound_key(roman), ()))


def sounds_common(word: str) -> bool:
    """Whether a word in Roman letters could be a spelling of a common Hindi word."""
    return word.isascii() and _look_up(word)[1] >= 4


def is_hindi(words: Sequence[str]) -> bool:
    """Whether the words are Hindi or Hinglish, in either script."""
    roman = [
        (word, english.frequency(word)) for word in words if word.isascii() and word.isalpha() and 1 < len(word) < 20
    ]
    sounds = (
        (_look_up(word)[1], in_english) for word, in_english in roman if in_english < 4.5 and _may_be_common(word)
    )
    hindi_words = sum(in_hindi >= 4.5 and in_hindi > in_english + 1.5 for in_hindi, in_english in sounds)
    hindi_words += sum(bool(DEVANAGARI.match(word)) for word in words)
    english_words = (in_english >= 4.5 and in_english > _look_up(word)[1] + 1 for word, in_english in roman)
    return hindi_words >= 2 and hindi_words * 2 > sum(english_words)


def common_form(word: str) -> str:
    """One spelling for a word of a Hindi text. English words in it stay English."""
    if DEVANAGARI.match(word):
        if word in english.frequencies("hi"):
            return word
        word = romanise(word)
    if word in _CHAT_SPELLINGS:
        return _CHAT_SPELLINGS[word]
    if not (word.isascii() and word.isalpha()) or len(word) > 20:
        return word
    devanagari, zipf = _look_up(word)
    in_english = english.frequency(word)
    if zipf and (in_english < 3.5 or zipf > in_english + 0.3):
        return devanagari
    return word if in_english >= 3 else re.sub(r"(.)\1+", r"\1", word.replace("ee", "i").replace("oo", "u"))


class Hindi(Language):
    """In either script, and mixed with English as it usually is."""

    code = "hi"
    negation = f"नहीं|मत|{english.English.negation}"
    expletives = f"साल[ाेी]|sa+l[aei]|{english.English.expletives}"
    address = "अबे|ओए|abe|abey|oye"
    respells_in_another_script = True

    def frequency(self, word: str) -> float:
        return max(english.frequency(word), english.frequencies("hi").get(word, 0.0))

    def claims(self, words: Sequence[str]) -> bool:
        return is_hindi(words)

    def respell(self, word: str, written: str, is_listed: bool) -> Sequence[str]:
        return [common_form(word)]

    def is_common(self, word: str, least: float) -> bool:
        """No list has the Roman spellings, so any word passes."""
        return True
