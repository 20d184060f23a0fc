"""The report: each post before and after, with its scores, rule and edits."""

import base64
import io
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from inference.arrays import Array
from inference.detox.edits import Span
from inference.detox.locate import Findings
from inference.errors import BadPost
from inference.judgement import Content
from inference.pictures.decode import Picture, on_background
from memedetox.moderator import Case
from streams.messages import Cleaned, Verdict

_SIDE = 560
Marked = list[tuple[str, bool]]


@dataclass(frozen=True)
class ShownPicture:
    original: str | None
    heat: str | None
    caption: Marked


@dataclass(frozen=True)
class Entry:
    """One post, with thumbnails in place of its pictures."""

    verdict: Verdict
    cleaned: Cleaned | None
    text: Marked
    pictures: list[ShownPicture]
    cleaned_pictures: list[str | None]

    @property
    def outcome(self) -> str:
        return self.cleaned.status if self.cleaned else self.verdict.action

    @classmethod
    def of(cls, case: Case) -> "Entry":
        verdict, cleaned = case.result.verdict, case.result.cleaned
        content = case.post.content if isinstance(case.post.content, Content) else Content()
        pictures = []
        for index, (data, judged) in enumerate(zip(content.pictures, verdict.media, strict=False)):
            findings = case.findings.get(index)
            heat = findings.combined_heat if findings else None
            shown_heat = None if heat is None else thumbnail(data, heat)
            pictures.append(ShownPicture(thumbnail(data), shown_heat, _marked(judged.text, findings)))
        after = [thumbnail(base64.b64decode(media.data or "")) for media in cleaned.media] if cleaned else []
        light = cleaned.model_copy(update={"media": []}) if cleaned else None
        return cls(verdict, light, _marked(content.text or "", case.findings.get(None)), pictures, after)


def thumbnail(data: bytes, heat: Array | None = None, side: int = _SIDE) -> str | None:
    """A `data:` URL of our own encoding: a user's bytes never reach the page."""
    try:
        image = on_background(next(Picture.open(data).frames()), 160)
    except BadPost:
        return None
    image.thumbnail((side, side))
    if heat is not None:
        levels = (255 * cv2.resize(heat, image.size, interpolation=cv2.INTER_CUBIC).clip(0, 1)).astype(np.uint8)
        colours = np.ascontiguousarray(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1])
        image = Image.blend(image, Image.fromarray(colours), 0.65)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _marked(text: str, findings: Findings | None) -> Marked:
    return in_pieces(findings.text, findings.marked) if findings else in_pieces(text, ())


def in_pieces(text: str, spans: Sequence[Span]) -> Marked:
    """Each with whether it is one of the spans."""
    cuts = [0, *(position for span in spans for position in span), len(text)]
    return [(text[a:b], i % 2 == 1) for i, (a, b) in enumerate(itertools.pairwise(cuts)) if a < b]
