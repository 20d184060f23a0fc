"""Card, account and identity numbers, which are personal data whatever the text model says."""

from collections.abc import Iterable, Sequence

from inference.detectors.base import Detector, Finding
from inference.parts import Passage
from inference.runtime.requests import Answer
from inference.scores import PERSONAL_DATA
from inference.text.identifiers import identifiers


class PersonalNumbers(Detector[Passage]):
    reads = (Passage,)
    scores = (PERSONAL_DATA,)

    def detect(self, part: Passage, answers: Sequence[Answer]) -> Iterable[Finding]:
        spans = identifiers(part.text)
        return [Finding(PERSONAL_DATA.name, 1, spans)] if spans else []
