"""Finds the post that kills the process, by a note stored with each partition's committed offset.

A worker notes that it holds a partition before it handles any of its records, and takes the note back when it hands
the partition over. Whoever finds the note standing knows of a crash. After two with no progress in between, records
are tried one at a time, each named in the note first, so that the next crash has a culprit.
"""

from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

# More than a worker has in hand, or finishes between two commits, when a post kills it.
_STRETCH = 256
_CRASHES_BEFORE_ISOLATION = 2


class CommitNote(BaseModel):
    """What a worker stores beside a committed offset. Later releases must be able to read it."""

    held: int = 0
    """Owners in a row that did not get clear of where they started, this one included. 0 once handed over."""
    tries: dict[int, int] = {}
    """By offset, how often a record was tried alone and never returned."""
    topic_id: str | None = None
    """Of the topic in which the offset counts. Older releases and older brokers give none."""

    @classmethod
    def read(cls, metadata: str) -> "CommitNote":
        try:
            return cls.model_validate_json(metadata)
        except ValidationError:  # No commit yet, or an operator's tool moved the offset.
            return cls()


@dataclass
class CrashTracker:
    """Keeps one partition's note up to date while this worker holds the partition."""

    note: CommitNote
    start: int
    one_at_a_time: bool
    """Whether records must be tried alone."""

    @classmethod
    def take_over(cls, found: CommitNote, start: int) -> "CrashTracker":
        return cls(found.model_copy(update={"held": found.held + 1}), start, found.held >= _CRASHES_BEFORE_ISOLATION)

    def crashes_of(self, offset: int) -> int:
        return self.note.tries.get(offset, 0)

    def start_try(self, offset: int) -> None:
        self.note.tries[offset] = self.crashes_of(offset) + 1

    def end_try(self, offset: int) -> None:
        self.note.tries.pop(offset, None)

    def advance_to(self, committable: int, *, caught_up: bool) -> None:
        """Forget the tries below an offset, and the crashes once well past the start.

        Only the commit counts as progress: behind a post that hangs, any number of others finish.
        """
        self.note.tries = {offset: count for offset, count in self.note.tries.items() if offset >= committable}
        if committable >= self.start + (1 if caught_up else _STRETCH):
            self.note.held, self.one_at_a_time = min(self.note.held, 1), False
