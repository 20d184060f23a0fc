"""What the judge finds in a post."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from inference.detectors.results import ScoredContent, ScoredPart
from inference.pictures.decode import Picture
from inference.pictures.pdq import FrameHash
from inference.scores import PostClass, highest
from moderation.policy.deciding import Decision
from moderation.policy.rulebook import PictureFacts


@dataclass(frozen=True)
class PictureJudgement:
    picture: Picture
    width: int
    height: int
    hashes: tuple[FrameHash, ...]
    views: tuple[ScoredPart, ...]
    is_whole: bool
    """False if the budget ran out first. Then there may be no `views` and no `hashes`."""
    listed_as: str | None = None
    """The SHA-256 of the allow-listed file that this is a copy of, without its metadata."""

    @classmethod
    def of(cls, picture: Picture, scored: ScoredContent) -> "PictureJudgement":
        return cls(picture, *scored.size, scored.hashes, scored.views, scored.is_whole)

    @property
    def facts(self) -> PictureFacts:
        return PictureFacts(
            self.scores,
            self.listed_as or self.picture.sha256,
            self.hashes,
            has_words=bool(self.text),
            unread=any(view.caption.unread for view in self.views),
            is_still=self.picture.frame_count == 1,
        )

    @property
    def scores(self) -> dict[str, float]:
        return highest(view.scores for view in self.views)

    @property
    def text(self) -> str:
        return "\n".join(dict.fromkeys(view.caption.text for view in self.views if view.caption.text))


@dataclass(frozen=True)
class Judgement:
    text: ScoredPart | None
    pictures: tuple[PictureJudgement, ...]
    scores: Mapping[str, float]
    post_class: PostClass
    language: str | None
    decision: Decision
    cost: float = 0
    """In units of the budget. It is infinite if some of the post was not judged."""

    def decided(self, decision: Decision) -> "Judgement":
        return replace(self, decision=decision)
