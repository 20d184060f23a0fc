"""Edits that need no language model: a word is dropped where the sentence survives that, and else masked."""

import re

from inference.detox.edits import TextEdit, apply, fitted, masks, whole_words
from inference.detox.words import MarkedSentence, editable
from inference.languages.language import Language
from inference.text.tokens import Span

_PAUSE = "[,.!?;:…，。！？¡¿]"


def masked(sentence: MarkedSentence) -> list[TextEdit]:
    return masks(whole_words(sentence.text, sentence.marked))


def dropped_or_masked(sentence: MarkedSentence) -> list[TextEdit]:
    text, language = sentence.text, editable(sentence.text).treated_as
    edits: list[TextEdit] = []
    for run in _runs(text, whole_words(text, sentence.marked)):
        drop = _as_an_aside(text, run[0][0], run[-1][1], language)
        for start, end in [drop] if drop else run:
            if drop or _only_adds_force(text, start, end, language):
                edit = fitted(text, start, end, "", language)
                edits.append(TextEdit(edit.start, edit.end, edit.after, "drop"))
            else:
                edits += masks([(start, end)])
    return edits if re.search(r"\w", apply(text, edits)) else masked(sentence)


def _runs(text: str, spans: list[Span]) -> list[list[Span]]:
    """The spans, grouped where only spaces lie between them."""
    runs: list[list[Span]] = []
    for start, end in spans:
        if not runs or text[runs[-1][-1][1] : start].strip():
            runs.append([])
        runs[-1].append((start, end))
    return runs


def _as_an_aside(text: str, start: int, end: int, language: Language) -> Span | None:
    """The whole of an exclamation or a name that punctuation sets off, as in "Read it, you idiot"."""
    opening = re.search(rf"(?:^|{_PAUSE})\s*((?:(?:{language.address})\s*)?)$", text[:start], re.IGNORECASE)
    return (opening.start(1), end) if opening and re.match(rf"\s*({_PAUSE}|$)", text[end:]) else None


def _only_adds_force(text: str, start: int, end: int, language: Language) -> bool:
    return bool(re.fullmatch(language.expletives, text[start:end], re.IGNORECASE) and re.match(r"\s*\w", text[end:]))
