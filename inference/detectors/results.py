"""What the models give for a text or a picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from inference.arrays import Array
from inference.detectors.text_scorer import ScoredText
from inference.ocr.reader import Caption
from inference.pictures.pdq import FrameHash
from inference.scores import PostClass
from inference.text.lists.lexicon import Matches


@dataclass(frozen=True)
class Evidence:
    """The inputs of a head: a picture with its caption, or a text with a blank picture."""

    text: ScoredText
    pixels: Array
    picture_features: Array
    interpretation: str = ""


@dataclass(frozen=True)
class FrameReading:
    """What OCR and the picture encoder made of one frame. With it, the frame can be scored again without them."""

    pdq: str
    caption: Caption
    cost: float
    """What the OCR cost, in units of the budget."""
    features: bytes
    """The picture encoder's output, as float32."""


@dataclass(frozen=True)
class ScoredPart:
    """The scores of the post's text, or of one frame of one picture against one background."""

    scores: Mapping[str, float]
    post_class: PostClass
    language: str | None
    _evidence: Evidence | None
    reading: FrameReading | None = None
    frame: int = 0
    """Which of the judged frames it is of."""
    listed: Matches = field(default_factory=dict)

    @property
    def caption(self) -> Caption:
        return self.reading.caption if self.reading else Caption()

    @property
    def evidence(self) -> Evidence:
        assert self._evidence is not None, "the repost cache keeps no evidence"
        return self._evidence

    def without_evidence(self) -> "ScoredPart":
        return replace(self, _evidence=None)


@dataclass(frozen=True)
class ScoredContent:
    """The scores of one text, or of the judged frames of one picture."""

    views: tuple[ScoredPart, ...]
    size: tuple[int, int] = (0, 0)
    hashes: tuple[FrameHash, ...] = ()
    cost: float = 0
    """In units of the budget."""
    is_whole: bool = True
    """False if the budget ran out first."""
