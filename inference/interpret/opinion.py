"""Why a second opinion is asked for, on what, and what comes of asking."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from PIL import Image

from inference.interpret.cache import Description
from inference.pictures.decode import Picture, colourings, on_background
from inference.scores import INTERPRETED, INTERPRETER_SAYS

EscalationReason = Literal["band", "sample"]
OpinionStatus = Literal["interpreted", "over_budget", "past_deadline", "unavailable", "declined", "too_large"]


@dataclass(frozen=True)
class Escalation:
    reason: EscalationReason
    media: int
    """The picture to interpret."""


@dataclass(frozen=True)
class Meme:
    picture: Picture
    caption: str
    """What OCR read in the picture."""
    post_text: str | None = None
    forbidden: tuple[str, ...] = ()
    """If there is any, the interpreter is also asked whether the meme does it."""

    @property
    def words(self) -> str:
        return "\n".join(filter(None, [self.caption, self.post_text]))

    @cached_property
    def frame(self) -> Image.Image:
        """The first. On grey, both black and white lettering show."""
        frame, _ = next(self.picture.reduced_frames(every=True))
        return on_background(colourings(frame)[-1], 128)


@dataclass(frozen=True)
class Opinion:
    status: OpinionStatus
    description: Description | None = None
    score: float | None = None
    """Absent if the bundle has no head for this interpreter."""
    cause: str | None = None

    @property
    def scores(self) -> dict[str, float]:
        says = self.description.says if self.description else None
        found = {INTERPRETED.name: self.score, INTERPRETER_SAYS.name: says}
        return {name: score for name, score in found.items() if score is not None}
