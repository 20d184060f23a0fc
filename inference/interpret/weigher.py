"""Scores a meme together with a vision-language model's description of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inference.arrays import Array
from inference.detectors.clip import clip_pixels
from inference.detectors.heads import Head, HeadInputs
from inference.interpret.opinion import Meme
from inference.interpret.prompts import interpreter_name, is_same
from inference.running.runner import Runner
from inference.runtime.bundle import HeadSpec
from inference.text.normalise import normalise


def head_for(heads: Sequence[HeadSpec], model: str) -> HeadSpec | None:
    """Each model words its descriptions in its own way, so only a head that was trained on them can score them."""
    return next(
        (spec for spec in heads if spec.interpreter and is_same(spec.interpreter, interpreter_name(model))), None
    )


class Weigher:
    def __init__(self, runner: Runner, spec: HeadSpec) -> None:
        self._runner, self._head = runner, Head(runner.models, spec)

    def scores(self, meme: Meme, descriptions: Sequence[str]) -> Array:
        """The meme's `interpreted` score under each of the descriptions."""
        clip = self._runner.models.clip
        pixels = clip_pixels(meme.frame, clip.spec)
        (picture,) = self._runner.answer([clip.request(pixels)])
        caption, *described = self._runner.encode([meme.caption, *descriptions], self._head.encoder)
        of_meme = HeadInputs(normalise(meme.caption), pixels, picture.output, caption.features)
        batch = [replace(of_meme, interpretation_features=each.features) for each in described]
        return np.asarray(self._head.probabilities(batch)[:, 1:].sum(axis=1))
