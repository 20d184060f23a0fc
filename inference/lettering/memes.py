"""Draws a caption on a picture as meme makers do. For the demo, and to measure with known words."""

import textwrap

from PIL import Image, ImageDraw

from inference.lettering.style import font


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
