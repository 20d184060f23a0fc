"""Undoes the disguises that would cut a word into pieces. Every character keeps its position."""

import string

import emoji
import regex

_INVISIBLE = "\u200b"
_SQUARED, _BLACK_CIRCLED, _BLACK_SQUARED, _REGIONAL = 0x1F130, 0x1F150, 0x1F170, 0x1F1E6
_LETTERS = {
    first + place: letter
    for first in (_SQUARED, _BLACK_CIRCLED, _BLACK_SQUARED, _REGIONAL)
    for place, letter in enumerate(string.ascii_lowercase)
}
_ENCLOSED = regex.compile(r"[\U0001f130-\U0001f149\U0001f150-\U0001f169\U0001f170-\U0001f189]")
# Chat programs need a gap between two regional indicators to show them as letters, and not as a flag.
_INDICATORS = regex.compile(r"\p{Regional_Indicator}(?:[ \p{Default_Ignorable_Code_Point}]?\p{Regional_Indicator})*")
_MARKDOWN = regex.compile(
    r"""(?<=(?P<before>\p{L})?) (?<![*_]\p{L})  # A mark after every letter is spacing.
    (?P<mark>\*{1,3}|_{1,2}|~~|`|\|\|) (?P<inside>\p{L}{1,30}) (?P=mark)
    (?!\p{L}[*_]) (?=(?P<after>\p{L})?)""",
    regex.VERBOSE,
)
_EMPTY_MARKDOWN = regex.compile(r"(?<=\p{L})(?:~~~~|``|\|\|\|\||____)(?=\p{L})")


def unmask(text: str) -> str:
    """Enclosed and regional-indicator letters become plain ones, and markdown inside a word becomes invisible."""
    if not text.isascii():
        text = _ENCLOSED.sub(lambda found: found[0].translate(_LETTERS), text)
        text = _INDICATORS.sub(lambda found: found[0] if _is_flags(found[0]) else found[0].translate(_LETTERS), text)
    return _MARKDOWN.sub(_without_marks, _EMPTY_MARKDOWN.sub(lambda found: _INVISIBLE * len(found[0]), text))


def _is_flags(indicators: str) -> bool:
    runs = regex.findall(r"\p{Regional_Indicator}+", indicators)
    return all(emoji.is_emoji(run[start : start + 2]) for run in runs for start in range(0, len(run), 2))


def _without_marks(found: regex.Match[str]) -> str:
    # Three words joined by underscores are a name in code, and not one word in italics.
    is_snake_case = found["mark"] == "_" and len(found["inside"]) > 2
    if is_snake_case or not (found["before"] or found["after"]):
        return found[0]
    hidden = _INVISIBLE * len(found["mark"])
    return hidden + found["inside"] + hidden
