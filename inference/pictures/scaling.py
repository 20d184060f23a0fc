"""How far a picture can shrink before the models see it."""

import math

_SHARP_SIDE = 1400
_MOST_DECODED_PIXELS = 14_000_000


def reduction(width: int, height: int) -> int:
    """By how much a large picture can shrink as it is decoded, and still be sharper than either model needs."""
    for_a_strip = math.ceil(math.sqrt(width * height / _MOST_DECODED_PIXELS))
    return max(for_a_strip, int(panel_side(width, height) // _SHARP_SIDE))


def panel_side(width: int, height: int) -> float:
    """The side of a square with the area of one panel. A tall or wide strip counts as several panels."""
    panels = max(1.0, max(width, height) / min(width, height) / 1.8)
    return math.sqrt(width * height / panels)
