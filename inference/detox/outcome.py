"""What cleaning a post comes to."""

from dataclasses import dataclass, field
from typing import Literal

from inference.detox.edits import TextEdit
from inference.detox.locate import Findings
from inference.judgement import Judgement
from inference.ocr.lines import Box

Reason = Literal["still_harmful", "unsupported", "dependency_unavailable", "too_large"]


@dataclass(frozen=True)
class Edit:
    """`media` is `None` for the post's own text."""

    media: int | None
    change: TextEdit | Box


@dataclass
class Cleaning:
    """Either `reason` says why the post is withheld, or `after` is the judgement of `text` and its pictures."""

    reason: Reason | None = None
    text: str | None = None
    after: Judgement | None = None
    edits: list[Edit] = field(default_factory=list)
    findings: dict[int | None, Findings] = field(default_factory=dict)
    blur_width: int = 0
    """The furthest that any blur had to be widened."""
