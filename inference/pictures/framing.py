"""Resizes and crops a picture as a classifier's own preprocessing does."""

import numpy as np
from PIL import Image

from inference.arrays import Array
from inference.runtime.bundle import Framing


def framed(image: Image.Image, framing: Framing) -> Array:
    """Return the RGB bytes of the resized picture's centre. Only that is resized, so a thin strip costs no more."""
    if isinstance(framing.resized, int):
        width, height = (side * framing.resized // min(image.size) for side in image.size)
    else:
        width, height = framing.resized
    margins = (width - framing.size[0]) / 2, (height - framing.size[1]) / 2
    left, top = (round(margin) if framing.rounds else int(margin) for margin in margins)
    right, bottom = left + framing.size[0], top + framing.size[1]
    start = left / width * image.width, top / height * image.height
    end = right / width * image.width, bottom / height * image.height
    return np.asarray(image.resize(framing.size, framing.resample, (*start, *end)))
