"""Tells Devanagari by its shape, from other scripts and from things with a bar on top."""

import cv2
import numpy as np

from inference.arrays import Array

# Both lie under the least that any line of 58 Hindi memes has: 1.7 and 0.43.
_FEWEST_STROKES = 1.6
_LEAST_CROSSED = 0.3


def has_headline(letters: Array) -> bool:
    """Whether letters hang from a bar, as those of Devanagari do."""
    rows = _inked_rows(letters)
    return _has_bar(letters, rows) and _has_strokes(letters, rows)


def is_barred_shape(ink: Array) -> bool:
    """Whether it is one piece with a bar on top and no letters under it, such as a shelf."""
    rows, areas = _inked_rows(ink), cv2.connectedComponentsWithStats(ink.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(_has_bar(ink, rows) and areas.max() > 0.9 * areas.sum() and not _has_strokes(ink, rows))


def _inked_rows(letters: Array) -> Array:
    return np.flatnonzero(letters.mean(axis=1) > 0.05)


def _has_bar(letters: Array, rows: Array) -> bool:
    """Unbroken runs, longer than a Latin letter is wide, near the top."""
    if len(rows) < 8:
        return False
    run = np.ones((1, round(1.1 * len(rows))), np.uint8)
    thickened = cv2.dilate(letters.astype(np.uint8), np.ones((3, 1), np.uint8))
    bars = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, run).sum(axis=1) / letters.any(axis=0).sum()
    middle = rows[len(rows) // 2]
    return bool(bars[:middle].max() > 0.2 + bars[middle:].max())


def _has_strokes(letters: Array, rows: Array) -> bool:
    """A gun, a table and a shelf have the bar too, but few strokes below it, or only straight legs.

    Letters have about two strokes for each stretch as long as they are high, and curves that pass under the bar.
    """
    below, inked = letters[rows[len(rows) // 3 :]], letters[:, letters.any(axis=0)]
    strokes = np.percentile(_runs(below), 75) * len(rows) / inked.shape[1]
    return bool(strokes >= _FEWEST_STROKES and (_runs(inked.T) >= 2).mean() >= _LEAST_CROSSED)


def _runs(mask: Array) -> Array:
    """How many separate runs of ink each row has."""
    return np.asarray((mask[:, 1:] & ~mask[:, :-1]).sum(axis=1) + mask[:, 0])
