"""What goes into the judge, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from inference.heads import Evidence
from inference.ocr.reader import Caption
from inference.pictures.decode import Picture
from inference.pictures.pdq import Look
from inference.policy import Decision
from inference.rulebook import PictureFacts, highest
from inference.text.scores import MESSAGE_SCORES

PostClass = Literal["hateful", "satirical", "benign"]
CLASSES: tuple[PostClass, ...] = ("hateful", "satirical", "benign")


@dataclass(frozen=True)
class Content:
    text: str | None = None
    pictures: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Part:
    """The post's text, or one frame of one picture against one background."""

    caption: Caption
    _evidence: Evidence | None
    scores: Mapping[str, float]
    post_class: PostClass
    frame: int = 0
    """Which of the judged frames it is of."""
    language: str | None = None

    @property
    def evidence(self) -> Evidence:
        assert self._evidence is not None, "what went through the repost cache has only its scores"
        return self._evidence

    def without_evidence(self) -> "Part":
        return replace(self, _evidence=None)


@dataclass(frozen=True)
class Seen:
    """What the models made of one text or one picture."""

    views: tuple[Part, ...]
    size: tuple[int, int] = (0, 0)
    looks: tuple[Look, ...] = ()
    cost: float = 0
    """Of scoring it, in units of the budget."""
    is_whole: bool = True


@dataclass(frozen=True)
class PictureJudgement:
    picture: Picture
    width: int
    height: int
    looks: tuple[Look, ...]
    views: tuple[Part, ...]
    """Past the budget there may be none of these, and no `looks`."""
    listed_as: str | None = None
    """The SHA-256 of the allow-listed file that this is a copy of, without its metadata."""

    @property
    def facts(self) -> PictureFacts:
        unread = any(view.caption.unread for view in self.views)
        return PictureFacts(
            self.scores,
            self.listed_as or self.picture.sha256,
            self.looks,
            bool(self.text),
            unread,
            self.picture.frame_count == 1,
        )

    @property
    def scores(self) -> dict[str, float]:
        return highest(view.scores for view in self.views)

    @property
    def text(self) -> str:
        return "\n".join(dict.fromkeys(view.caption.text for view in self.views if view.caption.text))


@dataclass(frozen=True)
class Judgement:
    text: Part | None
    pictures: tuple[PictureJudgement, ...]
    scores: Mapping[str, float]
    post_class: PostClass
    decision: Decision
    cost: float = 0
    """In units of the budget. Over `WORK` if some of the post was not judged."""
    language: str | None = None


def derive_class(scores: Mapping[str, float]) -> PostClass:
    """Hate Me Not's classes: an attack that no rewording mends, a jibe, or neither. A cry for help attacks nobody."""
    if any(scores.get(name, 0.0) >= 0.5 for name in MESSAGE_SCORES if name != "self_harm"):
        return "hateful"
    return "satirical" if max(scores["abuse"], scores.get("harm", 0.0)) >= 0.5 else "benign"
