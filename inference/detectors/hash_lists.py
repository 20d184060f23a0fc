"""A policy's block and allow lists of pictures. They give marks, which decide an action and appear in no verdict."""

from collections.abc import Iterable, Sequence
from typing import Self

from inference.detectors.base import Detector, Finding, Hashes, Setup
from inference.parts import File
from inference.runtime.requests import Answer
from inference.scores import ALLOWED, BLOCKED, LOOKS_ALLOWED


class HashLists(Detector[File]):
    reads = (File,)
    scores = BLOCKED, ALLOWED, LOOKS_ALLOWED

    def __init__(self, blocked: Hashes, allowed: Hashes) -> None:
        self._blocked, self._allowed = blocked, allowed

    @classmethod
    def build(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.blocked, setup.allowed)] if setup.blocked and setup.allowed else []

    def detect(self, part: File, answers: Sequence[Answer]) -> Iterable[Finding]:
        disguises = dict.fromkeys(each for frame in part.hashes for each in frame.to_look_up)
        marks = {
            BLOCKED: self._blocked.has_file(part.sha256) or self._blocked.has_look(disguises),
            ALLOWED: self._allowed.has_file(part.sha256),
            LOOKS_ALLOWED: self._allowed.has_look(each for frame in part.hashes for each in frame.as_shown),
        }
        return [Finding(mark.name, 1) for mark, is_found in marks.items() if is_found]
