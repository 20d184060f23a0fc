"""Lines of lettering: where they lie, and the order in which a person reads them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from inference.arrays import Array

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Line:
    """A rectangle about (`x`, `y`), turned by `angle` radians."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0
    text: str = ""
    confidence: float = 0.0
    devanagari: bool = False
    bent: bool = False
    """Its letters are stacked or follow a curve, and the rectangle is only their bounds."""

    @classmethod
    def around(cls, corners: Array) -> "Line":
        """From four corners, clockwise from the top left."""
        along, across = corners[1] - corners[0], corners[3] - corners[0]
        if np.hypot(*across) > 2.5 * np.hypot(*along):  # Set sideways.
            along, across = across, along
        x, y = corners.mean(axis=0)
        return cls(float(x), float(y), math.hypot(*along), math.hypot(*across), math.atan2(along[1], along[0]))

    @property
    def box(self) -> Box:
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        dx, dy = (self.width * cos + self.height * sin) / 2, (self.width * sin + self.height * cos) / 2
        return max(0, round(self.x - dx)), max(0, round(self.y - dy)), round(self.x + dx), round(self.y + dy)

    def enlarged(self, factor: float) -> "Line":
        return replace(
            self, x=self.x * factor, y=self.y * factor, width=self.width * factor, height=self.height * factor
        )

    def to_picture(self, width: int, height: int) -> Array:
        """The affine map from an upright patch of this size, centred on the line, into the picture."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        left, top = self.x - (cos * width - sin * height) / 2, self.y - (sin * width + cos * height) / 2
        return np.array([[cos, -sin, round(left)], [sin, cos, round(top)]])

    def crop(self, pixels: Array, margin: float = 0.0) -> Array:
        """The line, deskewed, with a margin in line heights."""
        size = max(1, round(self.width + 2 * margin * self.height)), max(1, round(self.height * (1 + 2 * margin)))
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        # OpenCV warps no picture with a side past 32,767, which a strip may have.
        reach = math.ceil(math.hypot(*size) / 2) + 4
        left, top = (
            int(np.clip(at - reach, 0, side - 1))
            for at, side in zip((self.x, self.y), pixels.shape[1::-1], strict=True)
        )
        near = pixels[top : top + 2 * reach + 1, left : left + 2 * reach + 1]
        to_near = self.to_picture(*size) - [[0, 0, left], [0, 0, top]]
        return cv2.warpAffine(near, to_near, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _same_row(a: Line, b: Line) -> bool:
    dx, dy = b.x - a.x, b.y - a.y
    return abs(dy * math.cos(a.angle) - dx * math.sin(a.angle)) < 0.45 * min(a.height, b.height)


def _adjacent(a: Line, b: Line) -> bool:
    """Whether two lines belong to one caption: words of a row, or rows of a paragraph."""
    small, large = sorted((a.height, b.height))
    gap = abs(a.x - b.x) - (a.width + b.width) / 2
    if _same_row(a, b):
        return gap < 0.6 * small
    return gap < -0.4 * min(a.width, b.width) and abs(a.y - b.y) < 0.5 * large + 1.1 * small and large < 2.2 * small


def blocks(lines: Sequence[Line]) -> list[list[Line]]:
    """Captions in reading order, each with its lines in reading order. Panels side by side stay apart."""
    groups: list[list[Line]] = []
    for line in lines:
        joined = [group for group in groups if any(_adjacent(member, line) for member in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([line, *(member for group in joined for member in group)])
    by_first_line = {ordered[0]: ordered for ordered in map(_in_rows, groups)}
    return [by_first_line[first] for first in _in_rows(list(by_first_line))]


def _in_rows(lines: Sequence[Line]) -> list[Line]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.y):
        row = next((row for row in rows if _same_row(row[0], line)), None)
        if row is None:
            rows.append([line])
        else:
            row.append(line)
    return [line for row in rows for line in sorted(row, key=lambda line: line.x)]
