"""The private messages, `flagged` and `uncertain`: the post's own bytes, with what is known of it in a header.

Wrapping the post in other JSON would make a record near the broker's limit outgrow it.
"""

from typing import ClassVar, Self

from pydantic import BaseModel, ValidationError

from inference.interpret.opinion import Doubt
from streams.messages import Decided, Message, Scores, Verdict
from streams.records import Incoming, NewerFormat

VERSION = 1


class _Versioned(BaseModel):
    schema_version: int


class _Private(Message):
    HEADER: ClassVar[str]
    schema_version: int = VERSION
    posted_at: float

    @property
    def header(self) -> tuple[str, bytes]:
        return self.HEADER, self.encode()

    @classmethod
    def of(cls, record: Incoming) -> Self | None:
        """`None` for a record that no worker wrote."""
        header = dict(record.headers).get(cls.HEADER) or b""
        try:
            if _Versioned.model_validate_json(header).schema_version > VERSION:
                raise NewerFormat
            return cls.model_validate_json(header)
        except ValidationError:
            return None


class Flagged(_Private, Decided):
    HEADER: ClassVar[str] = "memedetox-flagged"
    scores: Scores
    shadow: bool = False

    @classmethod
    def after(cls, verdict: Verdict, posted_at: float) -> Self:
        """Its version is its own, whatever the public messages' may be."""
        return cls(**verdict.model_dump(include=cls.model_fields.keys() - {"schema_version"}), posted_at=posted_at)


class Uncertain(_Private):
    HEADER: ClassVar[str] = "memedetox-uncertain"
    verdict: Verdict
    """The fast path's, without its metadata."""
    doubt: Doubt
