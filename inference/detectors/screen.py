"""A cheap first look at a text, which spares the text model what is plainly harmless English."""

import numpy as np

from inference.arrays import Array
from inference.languages.catalogue import ENGLISH, is_listed
from inference.runtime.bundle import Bundle, graph_file
from inference.runtime.graph import Graph
from inference.text.tokens import Normalised

GRAPH = "screen"
LOWEST_THRESHOLD = 0.5
"""It was fitted to let through no text that scores this much. A policy that acts on less needs the text model."""
LONGEST = 400
"""In characters."""
_HIGHEST_LOGIT = -2.5
_MOST_UNKNOWN = 0.2


def is_plain_english(written: str, normalised: Normalised) -> bool:
    """Whether it has no foreign word, no word in disguise, and few that are in no dictionary."""
    words = normalised.words
    if len(written) > LONGEST or normalised.treated_as is not ENGLISH or not normalised.text().isascii():
        return False
    if any(word.text != written[word.start : word.end].lower().replace("’", "'") for word in words):
        return False
    unknown = [word.text for word in words if word.text.isalpha() and not ENGLISH.frequency(word.text)]
    return len(unknown) <= max(1, _MOST_UNKNOWN * len(words)) and not any(map(is_listed, unknown))


class Screen:
    def __init__(self, bundle: Bundle) -> None:
        """It runs on the CPU, since it takes less time than handing it to a GPU would."""
        self._graph = Graph(bundle.file(graph_file(GRAPH)), threads=1)

    def logits(self, ids: Array, mask: Array) -> list[Array | None]:
        """For texts in plain English, its estimate of the text model's, or `None` if that model must read the text."""
        doubts, logits = self._graph(ids=ids, mask=mask)
        return [
            np.minimum(row, _HIGHEST_LOGIT) if doubt < 0 else None for doubt, row in zip(doubts, logits, strict=True)
        ]
