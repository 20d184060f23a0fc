"""Changes to a text, as spans of the original."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Span = tuple[int, int]
# Of one length whatever it hides, so that it gives no hint of the word.
MASK = "****"


@dataclass(frozen=True, order=True)
class TextEdit:
    start: int
    end: int
    after: str


def apply(text: str, edits: Iterable[TextEdit]) -> str:
    pieces, position = [], 0
    for edit in sorted(edits):
        pieces += [text[position : edit.start], edit.after]
        position = max(position, edit.end)
    return "".join(pieces) + text[position:]


def masks(spans: Iterable[Span]) -> list[TextEdit]:
    return [TextEdit(start, end, MASK) for start, end in spans]


def shifted(edits: Sequence[TextEdit], by: int) -> list[TextEdit]:
    return [TextEdit(edit.start + by, edit.end + by, edit.after) for edit in edits]


def fitted(text: str, start: int, end: int, words: str) -> TextEdit:
    """An edit that puts `words` in the case of their setting, and mends the spaces and article around them."""
    old, before, rest = text[start:end], text[:start], text[end:]
    capitals = text.isupper() or (old.isupper() and len(old) > 2)
    opens_sentence = not re.search(r"[^\s.!?\"“(]\s*$", before)
    words = words.upper() if capitals else re.sub(r"\bi\b", "I", words) if not text.islower() else words
    if not words:
        gap = re.search(r"(?<![,\s])[,\s]*$" if re.match(r"\s*([.,!?;:]|$)", rest) else r"$", before)
        start = gap.start() if gap else start
        if start == len(before):
            following = re.match(r"[,!]*\s*" if opens_sentence else r"\s*", rest)
            end += following.end() if following else 0
        if opens_sentence and old[:1].isupper() and text[end : end + 1].islower():
            return TextEdit(start, end + 1, text[end].upper())
    elif old[:1].isupper() and (opens_sentence or text.istitle()):
        words = words[0].upper() + words[1:]
    # The old words may have been run together with their neighbours.
    words = " " * bool(words and before[-1:].isalnum()) + words + " " * bool(words and rest[:1].isalnum())
    article, next_letter = re.search(r"\b(an?) $", text[:start], re.IGNORECASE), (words + text[end:])[:1]
    if article and next_letter.isascii() and next_letter.isalpha():
        wanted = article[1][0] + ("N" if capitals else "n") * (next_letter.lower() in "aeio")
        if len(wanted) != len(article[1]) and next_letter.lower() not in "uh":
            return TextEdit(article.start(), end, f"{wanted} {words}")
    return TextEdit(start, end, words)
