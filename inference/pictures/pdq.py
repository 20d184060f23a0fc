"""PDQ, the perceptual hash that ThreatExchange shares. The reference package needs a C++ compiler."""

import math

import cv2
import numpy as np
from PIL import Image

_SIDE = 64
_LARGEST = 2048
_COSINES = np.cos(np.pi / (2 * _SIDE) * np.arange(1, 17)[:, None] * (2 * np.arange(_SIDE) + 1))


def pdq(image: Image.Image) -> str:
    if max(image.size) > _LARGEST:
        image = image.resize((min(image.width, _LARGEST), min(image.height, _LARGEST)), Image.Resampling.BOX)
    luma = np.asarray(image.convert("F"))
    window = tuple(math.ceil(side / (2 * _SIDE)) for side in image.size)
    anchor = tuple((side - 1) // 2 for side in window)
    for _ in range(2):
        luma = cv2.blur(luma, window, anchor=anchor, borderType=cv2.BORDER_REFLECT)
    rows, columns = (((np.arange(_SIDE) + 0.5) * side / _SIDE).astype(int) for side in luma.shape)
    frequencies = _COSINES @ luma[np.ix_(rows, columns)] @ _COSINES.T
    return np.packbits((frequencies > np.median(frequencies)).ravel()[::-1]).tobytes().hex()
