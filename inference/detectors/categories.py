"""Picture categories from CLIP prompts: the built-in ones, such as `weapon`, and those that a policy words."""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from inference.arrays import Array
from inference.detectors import prompts
from inference.detectors.base import Detector, Finding, Setup
from inference.detectors.clip import Clip
from inference.parts import Frame
from inference.runtime.device import Runtime
from inference.runtime.requests import Answer
from inference.scores import BUILT_IN, PROMPTS, Score

# A background prompt this close to a category's own means the same thing, and must not compete with it.
_SAME_MEANING = 0.95


class Category(Detector[Frame]):
    reads = (Frame,)

    def __init__(self, name: str, own: Array, background: Array, logit_scale: float) -> None:
        """`own` and `background` are the embeddings of its prompts, and of those that they compete with."""
        self.scores = [BUILT_IN.get(name, Score(name, "Shows one of its subjects", looks_at="picture", editable=True))]
        self.own, self.background, self.logit_scale = own, background, logit_scale

    @classmethod
    def build(cls, setup: Setup) -> Iterable[Self]:
        """The built-in categories, and the policy's own. Prompts that the bundle lacks are embedded here."""
        runtime, clip = setup.models.runtime, setup.models.clip
        with np.load(runtime.bundle.file("prompts.npz")) as file:
            stored = dict(file)
        for name, subjects in {**PROMPTS, **{f"custom.{n}": each for n, each in setup.categories.items()}}.items():
            background, unlike = stored["background"], f"unlike.{name}"
            if unlike in stored:
                background = np.concatenate([background, stored[unlike]])
            if name in stored:
                yield cls(name, stored[name], background, clip.spec.logit_scale)
                continue
            own = _embedded(runtime, clip, subjects)
            distinct = background[(background @ own.T).max(axis=1) < _SAME_MEANING]
            yield cls(name, own, distinct if len(distinct) else background, clip.spec.logit_scale)

    def detect(self, part: Frame, answers: Sequence[Answer]) -> Iterable[Finding]:
        return [Finding(self.scores[0].name, float(self.share(part.features)))]

    def _weights(self, features: Array) -> Array:
        logits = self.logit_scale * features @ np.concatenate([self.own, self.background]).T
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def share(self, features: Array) -> Array:
        """The share that the category's prompts take of a softmax over all prompts."""
        return np.asarray(self._weights(features)[..., : len(self.own)].sum(axis=-1))

    def direction(self, score: str, part: Frame, answers: Sequence[Answer]) -> Array:
        own, background = np.split(self._weights(part.features).astype(float) + 1e-30, [len(self.own)])
        difference = own @ self.own / own.sum() - background @ self.background / background.sum()
        return np.asarray(self.logit_scale * difference, dtype=np.float32)


def _embedded(runtime: Runtime, clip: Clip, subjects: Sequence[str]) -> Array:
    key = hashlib.sha256(json.dumps([runtime.bundle.digest, list(subjects)]).encode()).hexdigest()
    path = runtime.settings.cache_dir / "prompts" / f"{key}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    embedded = clip.texts([prompts.as_caption(subject) for subject in subjects])
    with contextlib.suppress(OSError):  # A read-only cache costs only start-up time.
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, embedded)
    return embedded
