"""Judges whether an edited English sentence still reads well, with a language model that did not write it."""

import math
import re
from collections.abc import Sequence

import numpy as np
from tokenizers import Encoding

from inference import budget
from inference.budget import PROOFREAD_TOKEN
from inference.detox.edits import TextEdit, apply
from inference.languages import english
from inference.runtime.cores import Cores
from inference.text.tokens import Span

GRAPH = "proofreader"
# Without it, the model expects the first words of an article.
OPENING = "<|endoftext|>lol. "
_LONGEST = 128
# A rare word surprises the model wherever it stands, so this share of its rarity is forgiven.
_FORGIVEN = 0.7
# The old words were often an idiom, which is easier to predict than anything that could replace it.
_OLD_WORDS_WEIGHT = 0.5

_Surprises = list[tuple[int, float]]
"""Where each token ends in the text, and its negative log-likelihood."""


class Proofreader:
    def __init__(self, cores: Cores) -> None:
        self._cores, runtime = cores, cores.runtime
        self._graph, self._tokenizer = runtime.graph(GRAPH, threads=1), runtime.bundle.tokenizer(GRAPH)
        self._tokenizer.enable_truncation(_LONGEST)

    def awkwardness(self, text: str, candidates: Sequence[Sequence[TextEdit]]) -> list[float]:
        """Say, for each way to edit the text, how much more the result surprises the model than it did, in nats."""
        edited = [apply(text, edits) for edits in candidates]
        encoded = [self._tokenizer.encode(_as_read(each)) for each in ([text, *edited] if edited else [])]
        budget.spend(PROOFREAD_TOKEN * sum(map(len, encoded)))
        read = list(self._cores.map("rewrite", self._surprises, encoded))
        return [
            _cost(new_text, new, _new_spans(edits), 1)
            - _cost(text, read[0], [(edit.start, edit.end) for edit in edits], _OLD_WORDS_WEIGHT)
            for new_text, new, edits in zip(edited, read[1:], candidates, strict=True)
        ]

    def _surprises(self, encoded: Encoding) -> _Surprises:
        (surprises,) = self._graph(ids=np.array([encoded.ids]))
        ends = (end - len(OPENING) for _, end in encoded.offsets[1:])
        return list(zip(ends, surprises[0].tolist(), strict=True))


def _as_read(text: str) -> str:
    """In lower case, since captions are in capitals, and with a full stop, so that an unfinished sentence shows."""
    return OPENING + text.lower().replace("’", "'") + ("" if text.endswith((".", "!", "?")) else ".")


def _new_spans(edits: Sequence[TextEdit]) -> list[Span]:
    spans, shift = [], 0
    for edit in sorted(edits):
        spans.append((edit.start + shift, edit.start + shift + len(edit.after)))
        shift += len(edit.after) - (edit.end - edit.start)
    return spans


def _cost(text: str, surprises: _Surprises, changed: Sequence[Span], weight: float) -> float:
    """The surprise of the whole text, in which that of the changed words counts by `weight`."""
    within = sum(surprise for at, surprise in surprises if any(start < at <= end for start, end in changed))
    words = [word for start, end in changed for word in re.findall(r"[\w']+", text[start:end].lower())]
    rarity = sum((9 - english.frequency(word)) * math.log(10) for word in words)
    return sum(surprise for _, surprise in surprises) - within + weight * (within - _FORGIVEN * rarity)
