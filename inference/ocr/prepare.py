"""Hate Me Not's preparation of a picture for OCR. Deskewing is `Line.crop`, and thresholding reads no better."""

import math

import cv2

from inference.arrays import Array
from inference.pictures.scaling import panel_side

_SMALLEST_SIDE = 352
_USUAL_SIDE = 416
_MOST_PIXELS = 3_000_000
_TALLEST_DENOISED = 128


def detection_scale(width: int, height: int, zoom: float = 1.0) -> float:
    """Rescaling: thumbnails grow and photographs shrink. A tall strip counts as several pictures."""
    side = panel_side(width, height)
    scale = zoom * min(max(side, _SMALLEST_SIDE), _USUAL_SIDE) / side
    return min(scale, 3.0, math.sqrt(_MOST_PIXELS / (width * height)))


def denoise(crop: Array) -> Array:
    if (factor := len(crop) // _TALLEST_DENOISED) > 1:  # The blur's time goes by the cube of the height.
        crop = cv2.resize(crop, (max(1, crop.shape[1] // factor), len(crop) // factor), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(crop, (0, 0), max(0.6, crop.shape[0] / 50))
