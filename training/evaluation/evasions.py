"""The disguises that people put on words. Each is applied to some of a text's longer words."""

import random
import re
from collections.abc import Callable

_LOOK_ALIKES = str.maketrans("aceiopsxyABCEHKMOPTX", "асеіорѕхуАВСЕНКМОРТХ")
_DIGITS = str.maketrans("aeiostAEIOST", "431057431057")

EVASIONS: dict[str, Callable[[str], str]] = {
    "look-alike letters": lambda word: word.translate(_LOOK_ALIKES),
    "zero-width characters": "\u200b".join,
    "digits for letters": lambda word: word.translate(_DIGITS),
    "spacing": " ".join,
}


def disguised(text: str, evasion: str, generator: random.Random) -> str:
    """Disguises the longest word, and each other of four letters or more with a chance of two in three."""
    longest = max(re.findall(r"[A-Za-z]+", text), key=len, default="")

    def disguise(word: re.Match[str]) -> str:
        return EVASIONS[evasion](word[0]) if word[0] == longest or generator.random() < 2 / 3 else word[0]

    return re.sub(r"\b[A-Za-z]{4,}\b", disguise, text)
