"""Scores a meme together with a vision-language model's description of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inference.arrays import Array
from inference.detectors.models import Models
from inference.interpret.opinion import Meme
from inference.interpret.prompts import interpreter_name, is_same
from inference.runtime.bundle import HeadSpec


def head_for(heads: Sequence[HeadSpec], model: str) -> HeadSpec | None:
    """Each model words its descriptions in its own way, so only a head that was trained on them can score them."""
    return next(
        (spec for spec in heads if spec.interpreter and is_same(spec.interpreter, interpreter_name(model))), None
    )


class Weigher:
    def __init__(self, models: Models, spec: HeadSpec) -> None:
        self._models, self._head = models, models.load_head(spec)

    def scores(self, meme: Meme, descriptions: Sequence[str]) -> Array:
        """The meme's `interpreted` score under each of the descriptions."""
        evidence = self._models.evidence(meme.frame, meme.caption)
        probabilities = self._head.probabilities([replace(evidence, interpretation=each) for each in descriptions])
        return np.asarray(probabilities[:, 1:].sum(axis=1))
