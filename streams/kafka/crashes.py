"""Finds the post that kills the process, by a note stored with each partition's committed offset.

A worker notes that it holds a partition before it handles any of its records, and takes the note back when it hands
the partition over. Whoever finds the note standing knows of a crash. After two with no progress in between, records
are tried one at a time, each named in the note first, so that the next crash has a culprit.
"""

from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

# More than a worker has in hand, or finishes between two commits, when a post kills it.
_STRETCH = 256
_CRASHES_BEFORE_CARE = 2


class Note(BaseModel):
    """Stored in Kafka, so later releases must read it."""

    held: int = 0
    """Owners in a row that did not get clear of where they started, this one included. 0 once handed over."""
    suspect: int | None = None
    tries: int = 0

    @classmethod
    def read(cls, metadata: str) -> "Note":
        try:
            return cls.model_validate_json(metadata)
        except ValidationError:  # No commit yet, or an operator's tool moved the offset.
            return cls()


@dataclass
class Watch:
    """One partition's note, while this worker holds it."""

    note: Note
    careful: bool
    """Whether records must be tried alone."""
    finished: int = 0

    @classmethod
    def take_over(cls, found: Note) -> "Watch":
        return cls(found.model_copy(update={"held": found.held + 1}), found.held >= _CRASHES_BEFORE_CARE)

    def crashes_of(self, offset: int) -> int:
        return self.note.tries if self.note.suspect == offset else 0

    def suspect(self, offset: int) -> None:
        # A record before the suspect is one that waits for a dependency. It must not wipe the suspect's count.
        if self.note.suspect is None or offset >= self.note.suspect:
            self.note.tries, self.note.suspect = self.crashes_of(offset) + 1, offset

    def acquit(self, offset: int) -> None:
        if self.note.suspect == offset:
            self.note.tries, self.note.suspect = 0, None

    def finish(self, *, caught_up: bool) -> None:
        self.finished += 1
        if caught_up or self.finished >= _STRETCH:
            self.note.held, self.careful = 1, False
