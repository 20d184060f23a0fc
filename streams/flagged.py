"""The private `flagged` message: the post's own bytes, with the decision in a header.

Wrapping the post in other JSON would make a record near the broker's limit outgrow it.
"""

from pydantic import BaseModel, ValidationError

from streams.messages import Decided, Scores
from streams.records import Incoming, NewerFormat

HEADER = "memedetox-flagged"
VERSION = 1


class _Versioned(BaseModel):
    schema_version: int


class Flagged(Decided):
    scores: Scores
    posted_at: float
    shadow: bool = False

    @property
    def header(self) -> tuple[str, bytes]:
        return HEADER, self.encode()

    @classmethod
    def of(cls, record: Incoming) -> "Flagged | None":
        """`None` for a record that no worker wrote."""
        header = dict(record.headers).get(HEADER) or b""
        try:
            if _Versioned.model_validate_json(header).schema_version > VERSION:
                raise NewerFormat
            return cls.model_validate_json(header)
        except ValidationError:
            return None
