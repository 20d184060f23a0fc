"""The style of a line of lettering: reading it from a picture, and setting new words in it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from inference.arrays import Array
from inference.languages.hindi import DEVANAGARI
from inference.lettering.ink import Colour, Ink, grown, median_colour

FONTS = Path(__file__).parent / "fonts"
_HEAVY_FACES = ("Anton", "Arimo-Bold")
_LIGHT_FACE = "Arimo"
_DEVANAGARI_FACE = "Mukta-Bold"
_TRIAL_SIZE = 96


class CannotSet(Exception):  # noqa: N818
    """No font here can draw these words properly."""


@dataclass(frozen=True)
class Style:
    face: str
    size: float
    stretch: float
    fill: Colour
    outline: Colour | None = None
    outline_width: float = 0.0

    def scaled(self, factor: float) -> "Style":
        return replace(self, size=self.size * factor, outline_width=self.outline_width * factor)

    def width_of(self, text: str) -> float:
        return font(self.face, _TRIAL_SIZE).getlength(text) * self.size / _TRIAL_SIZE * self.stretch


@lru_cache(maxsize=64)
def font(face: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONTS / f"{face}.ttf", size)


def require_glyphs(face: str, text: str) -> None:
    if DEVANAGARI.search(text) and not features.check("raqm"):
        raise CannotSet("shaping Devanagari needs the FriBiDi library")
    missing = bytes(font(face, 24).getmask("\U0010fffd"))
    if any(bytes(font(face, 24).getmask(char)) == missing for char in set(text) if char.isalpha()):
        raise CannotSet("the font lacks a letter")


@dataclass(frozen=True)
class Shape:
    """A line of letters measured by where most of its ink is, so that a stray speck changes nothing."""

    left: int
    width: int
    top: float
    height: float
    stroke: float

    @classmethod
    def of(cls, mask: Array) -> "Shape":
        if not mask.any():
            raise CannotSet("the line has no letters that the fonts draw")
        ink_above = np.r_[0, mask.sum(axis=1).cumsum()] / mask.sum()
        top, bottom = np.interp([0.07, 0.93], ink_above, np.arange(len(ink_above)))
        left, _, width, _ = cv2.boundingRect(mask[int(top) : int(bottom) + 1].astype(np.uint8))
        edges = np.count_nonzero(np.diff(mask, axis=1, prepend=False, append=False))
        return cls(left, width, float(top), float(bottom - top), 2 * int(mask.sum()) / int(edges))


def read_style(crop: Array, ink: Ink, text: str) -> tuple[Style, float]:
    """The style whose rendering of `text` is most like the ink, and the row of its baseline in `crop`."""
    seen, options = Shape.of(ink.mask), []
    outline, outline_width = _outline(crop, ink, 1.3 * seen.height)
    # An outline would swallow thin strokes.
    latin = _HEAVY_FACES if outline else (*_HEAVY_FACES, _LIGHT_FACE)
    for face in (_DEVANAGARI_FACE,) if DEVANAGARI.search(text) else latin:
        layer, _, baseline = set_text(text, Style(face, _TRIAL_SIZE, 1.0, ink.colour))
        trial = Shape.of(np.asarray(layer.getchannel("A")) > 127)
        scale = seen.height / trial.height
        stretch = seen.width / trial.width / scale
        # Tracing loses about half a pixel of each stroke to its soft edge.
        unlikeness = abs(np.log(stretch)) + abs(np.log((seen.stroke + 0.5) / (trial.stroke * scale * stretch)))
        style = Style(face, _TRIAL_SIZE * scale, float(np.clip(stretch, 0.6, 1.35)), ink.colour)
        options.append((unlikeness, style, seen.top + (baseline - trial.top) * scale))
    _, style, baseline = min(options, key=lambda option: option[0])
    return replace(style, outline=outline, outline_width=outline_width), baseline


def _outline(crop: Array, ink: Ink, height: float) -> tuple[Colour | None, float]:
    """An outline is a rim of one colour, far from the letters' own, that gives way to another further out."""
    distance = cv2.distanceTransform((~ink.mask).astype(np.uint8), cv2.DIST_L2, 3)
    rim = crop[(distance > 0) & (distance <= max(2.5, 0.06 * height))]
    outer = crop[(distance > 0.2 * height + 1) & (distance < 0.4 * height + 3)]
    if not (len(rim) and len(outer)):
        return None, 0.0
    contrast = np.linalg.norm(rim - np.array(ink.colour), axis=1)
    colour = median_colour(rim[contrast >= np.percentile(contrast, 60)])
    like = np.linalg.norm(crop - np.array(colour), axis=2) < 45
    beyond = float((np.linalg.norm(outer - np.array(colour), axis=1) < 45).mean())
    if beyond > 0.85:
        return None, 0.0
    width = 1
    while (
        width < 0.14 * height
        and like[grown(ink.mask, width + 1.5) & (distance > width + 0.5)].mean() > (1 + beyond) / 2
    ):
        width += 1
    return colour, max(float(width), 0.04 * height)


def set_text(text: str, style: Style) -> tuple[Image.Image, float, float]:
    """The words on a clear ground, and the point in it where their baseline starts."""
    # Small sizes are drawn large and shrunk, so that sizes and outlines need not be whole pixels.
    zoom = max(1.0, _TRIAL_SIZE / style.size)
    face, stroke = font(style.face, round(style.size * zoom)), round(style.outline_width * zoom)
    left, top, right, bottom = face.getbbox(text, anchor="ls", stroke_width=stroke + 2)
    layer = Image.new("RGBA", (round(right - left), round(bottom - top)), (*(style.outline or style.fill), 0))
    ImageDraw.Draw(layer).text(
        (-left, -top), text, style.fill, face, anchor="ls", stroke_width=stroke, stroke_fill=style.outline
    )
    size = max(1, round(layer.width / zoom * style.stretch)), max(1, round(layer.height / zoom))
    return layer.resize(size, Image.Resampling.LANCZOS), -left / zoom * style.stretch, -top / zoom
