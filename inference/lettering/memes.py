"""Draws a caption on a picture as meme makers do. For the demo, and to measure with known words."""

import math
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inference.lettering.style import font

_BLACK: dict[str, Any] = {"fill": "black"}


def captioned(picture: Image.Image, top: str, bottom: str = "") -> Image.Image:
    """Outlined capitals over the picture."""
    result = picture.convert("RGB")
    size = round(min(result.width / 11, result.height / 8))
    draw, columns = ImageDraw.Draw(result), int(result.width / size * 2.05)
    for text, y, anchor in ((top, 0.01, "ma"), (bottom, 0.98, "md")):
        draw.multiline_text(
            (result.width / 2, y * result.height), textwrap.fill(text.upper(), columns), "white", font("Anton", size),
            anchor, spacing=-0.08 * size, align="center", stroke_width=max(1, round(size / 16)), stroke_fill="black",
        )  # fmt: skip
    return result


def with_bar(picture: Image.Image, text: str, face: str = "Arimo") -> Image.Image:
    """Black lettering on a white bar above the picture."""
    size = round(picture.width / 19)
    lines = textwrap.wrap(text, 34)
    bar = round(size * (1.3 * len(lines) + 1))
    result = Image.new("RGB", (picture.width, picture.height + bar), "white")
    result.paste(picture, (0, bar))
    for row, line in enumerate(lines):
        ImageDraw.Draw(result).text((size * 0.6, size * (0.5 + 1.3 * row)), line, "black", font(face, size))
    return result


def in_columns(
    picture: Image.Image, text: str, face: ImageFont.FreeTypeFont, pitch: tuple[float, float] = (2, 1.1), **paint: Any
) -> Image.Image:
    """A column of upright letters for each word. `pitch` is across and down, in font sizes."""
    result, words = picture.convert("RGB"), text.split()
    across, down = (face.size * each for each in pitch)
    left, top = (result.width - across * (len(words) - 1)) / 2, (result.height - down * (max(map(len, words)) - 1)) / 2
    for column, word in enumerate(words):
        for row, letter in enumerate(word):
            place = left + column * across, top + row * down
            ImageDraw.Draw(result).text(place, letter, font=face, anchor="mm", **(_BLACK | paint))
    return result


def on_curve(
    picture: Image.Image, text: str, face: ImageFont.FreeTypeFont, heading: Callable[[float], float], **paint: Any
) -> Image.Image:
    """Letters that follow a curve. `heading` gives its angle in radians, from 0 at its start to 1 at its end."""
    result, widths = picture.convert("RGB"), np.array([face.getlength(each) + 0.06 * face.size for each in text])
    middles, length = (widths.cumsum() - widths / 2).astype(int), math.ceil(widths.sum())
    angles = np.array([heading(step / length) for step in range(length)])
    path = np.c_[np.cos(angles), np.sin(angles)].cumsum(axis=0)
    path += (result.size - path.min(axis=0) - path.max(axis=0)) / 2
    half = round(face.size)
    for letter, (x, y), angle in zip(text, path[middles], angles[middles], strict=True):
        tile = Image.new("RGBA", (2 * half, 2 * half))
        ImageDraw.Draw(tile).text((half, half), letter, font=face, anchor="mm", **(_BLACK | paint))
        tile = tile.rotate(-math.degrees(angle), Image.Resampling.BICUBIC)
        result.paste(tile, (round(x) - half, round(y) - half), tile)
    return result
