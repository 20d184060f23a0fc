"""A policy's word lists. Each scores 1 or 0 as `words.NAME`."""

from collections.abc import Iterable, Sequence
from typing import Self

from inference.detectors.base import Detector, Finding, Setup
from inference.parts import Passage
from inference.runtime.requests import Answer
from inference.scores import Score
from inference.text.lists.lexicon import Lexicon


class WordLists(Detector[Passage]):
    reads = (Passage,)

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.scores = [Score(name, "Has a listed word", looks_at="words", editable=True) for name in lexicon.scores]

    @classmethod
    def build(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.lexicon)] if setup.lexicon.scores else []

    def detect(self, part: Passage, answers: Sequence[Answer]) -> Iterable[Finding]:
        listed = self._lexicon.listed(part.text, part.normalised, part.asides)
        return [Finding(name, bool(spans), spans) for name, spans in listed.items()]
