"""Erases the lines of a caption that an edit touches, and sets their new words in the same place and style."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from inference.arrays import Array
from inference.budget import REDRAWN_LINE, REDRAWN_PIXEL, TRACED_PIXEL, UNMETERED, Budget, OverBudget
from inference.detox.edits import TextEdit, apply
from inference.lettering.ink import Ink, find_ink, grown
from inference.lettering.style import CannotSet, Shape, Style, read_style, require_glyphs, set_text
from inference.ocr.lines import Line, blocks
from inference.ocr.reader import Caption
from inference.pictures.decode import on_background

_MARGIN = 0.3
_REACH = 1.2
_LARGEST_BAND = 20_000_000
_LONGEST_SIDE = 32_000
_LEVEL = math.radians(2.5)
Alignment = Literal["left", "centre", "right"]


@dataclass(frozen=True)
class _Traced:
    """A line's ink, in an upright patch around it."""

    line: Line
    crop: Array
    ink: Ink

    @classmethod
    def of(cls, line: Line, shown: Array) -> "_Traced | None":
        # The detector's boxes lean a little even on level text.
        level = replace(line, angle=0.0) if abs(line.angle) < _LEVEL else line
        crop = level.crop(shown, _MARGIN)
        ink = find_ink(crop, round(_MARGIN * line.height))
        return cls(level, crop, ink) if ink else None

    def placed(self, patch: Array, size: tuple[int, int]) -> Array:
        """A patch centred on the line, on a clear canvas the size of the picture."""
        return cv2.warpAffine(patch, self.line.to_picture(patch.shape[1], patch.shape[0]), size)


def line_texts(caption: Caption, edits: Sequence[TextEdit]) -> dict[Line, str]:
    """The new text of each line that changes. An edit across two lines puts its words on the first."""
    changed, start = {}, 0
    for line in caption.lines:
        end = start + len(line.text)
        own = [
            TextEdit(max(edit.start - start, 0), edit.end - start, edit.after if edit.start >= start - 1 else "")
            for edit in edits
            if (edit.start < end + (edit.start == edit.end) and edit.end >= start + (edit.start < edit.end))
            or edit.start == start - 1
        ]
        text = " ".join(apply(line.text, [edit for edit in own if edit.end >= 0]).split())
        if text != line.text:
            changed[line] = text
        start = end + 1
    return changed


def redraw(
    frame: Image.Image,
    shown: Image.Image,
    caption: Caption,
    edits: Sequence[TextEdit],
    *,
    grey: int = 255,
    thorough: bool = False,
    budget: Budget = UNMETERED,
) -> Image.Image:
    """The caption was read from `shown` on a page of that `grey`. `thorough` erases whole boxes, not only letters."""
    changed, result = line_texts(caption, edits), frame.copy()
    # Redrawing takes some forty bytes a pixel, so it is given only the rows that it needs.
    for top, bottom, own in _bands(changed, frame.height):
        near = [line for line in caption.lines if _is_near(line, own) and line.box[1] < bottom and line.box[3] > top]
        area, lettered = frame.width * (bottom - top), sum(line.width * line.height for line in near)
        if max(area, lettered) > _LARGEST_BAND or max(frame.width, bottom - top) > _LONGEST_SIDE:
            raise OverBudget
        budget.spend(REDRAWN_LINE * len(own) + REDRAWN_PIXEL * area * (2 + len(near)) + 2 * TRACED_PIXEL * lettered)
        box, moved = (0, top, frame.width, bottom), {line: replace(line, y=line.y - top) for line in near}
        rooms = {moved[line]: _room(line, caption.lines, frame.width) for line in own}
        texts = {moved[line]: changed[line] for line in own}
        on_page = on_background(shown.crop(box), grey)
        result.paste(_redrawn(frame.crop(box), on_page, list(moved.values()), texts, rooms, thorough), box)
    return result


def _bands(lines: Iterable[Line], height: int) -> list[tuple[int, int, list[Line]]]:
    """Runs of rows that do not overlap, each with the lines that it holds, and room around them."""
    bands: list[tuple[int, int, list[Line]]] = []
    reaches = (
        (line.box[1] - round(_REACH * line.height), line.box[3] + round(_REACH * line.height), line) for line in lines
    )
    for top, bottom, line in sorted(reaches, key=lambda reach: reach[0]):
        if bands and top < bands[-1][1]:
            first, last, held = bands.pop()
            bands.append((first, max(last, min(bottom, height)), [*held, line]))
        else:
            bands.append((max(top, 0), min(bottom, height), [line]))
    return bands


def _redrawn(
    frame: Image.Image,
    shown: Image.Image,
    near: Sequence[Line],
    changed: Mapping[Line, str],
    rooms: Mapping[Line, tuple[Alignment, float]],
    thorough: bool,
) -> Image.Image:
    pixels = np.asarray(shown)
    traced = {line: _Traced.of(line, pixels) for line in near}
    erase = np.zeros(pixels.shape[:2], bool)
    layers = []
    for line, text in changed.items():
        old = traced[line]
        if old is None:
            raise CannotSet("the letters cannot be told from the picture behind them")
        style, baseline = read_style(old.crop, old.ink, line.text)
        require_glyphs(style.face, text)
        letters = grown(old.ink.mask, style.outline_width + 2 + 0.07 * style.size)
        if thorough:
            margin = round(_MARGIN * line.height)
            letters[margin : letters.shape[0] - margin, margin : letters.shape[1] - margin] = True
        erase |= old.placed(letters.astype(np.uint8), frame.size) > 0
        if text:
            layers.append((old, _typeset(text, style, old, baseline, *rooms[line])))
    others = np.zeros_like(erase)
    for line, other in traced.items():
        if other and line not in changed:
            others |= grown(other.placed(other.ink.mask.astype(np.uint8), frame.size) > 0, 1 + 0.05 * line.height)
    result = Image.fromarray(_inpainted(np.asarray(frame), erase & ~others, others)).convert("RGBA")
    for old, patch in layers:
        result.alpha_composite(
            Image.frombytes("RGBa", frame.size, old.placed(patch, frame.size).tobytes()).convert("RGBA")
        )
    return result.convert(frame.mode)


def _is_near(line: Line, changed: Sequence[Line]) -> bool:
    return any(abs(line.y - other.y) < line.height + other.height or line == other for other in changed)


def _inpainted(pixels: Array, erase: Array, others: Array) -> Array:
    """Neighbouring letters count as unknown too, or their colour would bleed into the gap."""
    unknown = (erase | (others & grown(erase, 12))).astype(np.uint8)
    # Large letters are filled at a smaller size, where inpainting is both faster and smoother.
    scale = min(1.0, 6 / max(1.0, float(cv2.distanceTransform(unknown, cv2.DIST_L2, 3).max())))
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    hole = (cv2.resize(unknown * 255, size, interpolation=cv2.INTER_AREA) > 0).astype(np.uint8)
    filled = cv2.merge([cv2.inpaint(channel, hole, 4, cv2.INPAINT_NS) for channel in cv2.split(small)])
    filled = cv2.resize(cv2.medianBlur(filled, 3), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.where(erase[..., None], filled, pixels)


def _room(line: Line, lines: Sequence[Line], picture_width: int) -> tuple[Alignment, float]:
    """How the line's paragraph is aligned, and how wide the line may grow."""
    block = next(block for block in blocks(lines) if line in block)
    left, _, right, _ = line.box
    beside = [other.box for other in lines if other != line and abs(other.y - line.y) < 0.5 * line.height]
    low = max([0.01 * picture_width, *(box[2] for box in beside if box[0] < left)])
    high = min([0.99 * picture_width, *(box[0] for box in beside if box[0] > left)])
    spread = np.ptp([(other.x, other.box[0], other.box[2]) for other in block], axis=0)
    alignment: Alignment = "centre"
    if len(block) > 1 and spread.min() < spread[0] - 0.2 * line.height:
        alignment = "left" if spread[1] <= spread[2] else "right"
    elif len(block) == 1 and left < 0.08 * picture_width < picture_width - right - 0.05 * picture_width:
        alignment = "left"
    free = {"left": high - left, "right": right - low, "centre": 2 * min(line.x - low, high - line.x)}[alignment]
    # Beyond its paragraph lies picture that the author chose not to cover, or the edge of a bubble.
    return alignment, min(free, max(1.3 * line.width, *(other.width for other in block)))


def _typeset(text: str, style: Style, old: _Traced, baseline: float, alignment: Alignment, room: float) -> Array:
    """A premultiplied patch, centred on the old line: squeezed a little, then shrunk, then wrapped, until it fits."""
    shape = Shape.of(old.ink.mask)
    left, top, width, height = shape.left, shape.top, shape.width, shape.height
    room = max(width, room - 0.4 * old.line.height)
    style = replace(style, stretch=style.stretch * float(np.clip(room / style.width_of(text), 0.85, 1)))
    rows, fit = [text], min(1.0, room / style.width_of(text))
    if fit < 0.5 and " " in text:
        cut = min((i for i, char in enumerate(text) if char == " "), key=lambda i: abs(2 * i - len(text)))
        rows = [text[:cut], text[cut + 1 :]]
        fit = min(0.5, *(room / style.width_of(row) for row in rows))
    style, extra = style.scaled(fit), math.ceil(room)
    patch = Image.new("RGBA", (old.crop.shape[1] + 2 * extra, old.crop.shape[0]))
    for index, row in enumerate(rows):
        layer, origin_x, origin_y = set_text(row, style)
        slack = width - style.width_of(row)
        x = extra + left + {"left": 0, "centre": slack / 2, "right": slack}[alignment]
        middle = top + height / 2 + (index - (len(rows) - 1) / 2) * 1.1 * style.size
        y = middle + (baseline - top - height / 2) * fit
        patch.alpha_composite(layer, (round(x - origin_x), round(y - origin_y)))
    return np.frombuffer(patch.convert("RGBa").tobytes(), np.uint8).reshape(patch.height, patch.width, 4)
