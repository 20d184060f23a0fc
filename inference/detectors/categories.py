"""Picture categories from CLIP prompts: the built-in ones, such as `weapon`, and those that a policy words."""

import contextlib
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Array
from inference.detectors import prompts
from inference.detectors.clip import Clip
from inference.runtime.device import Runtime
from inference.scores import LOOK_ALIKES, PROMPTS

# A background prompt this close to a category's own means the same thing, and must not compete with it.
_SAME_MEANING = 0.95


@dataclass(frozen=True)
class Category:
    own: Array
    background: Array
    logit_scale: float

    def _weights(self, features: Array) -> Array:
        logits = self.logit_scale * features @ np.concatenate([self.own, self.background]).T
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def score(self, features: Array) -> Array:
        """The share that the category's prompts take of a softmax over all prompts."""
        return np.asarray(self._weights(features)[..., : len(self.own)].sum(axis=-1))

    def direction(self, features: Array) -> Array:
        """The gradient of the score's logit with respect to one picture's features."""
        own, background = np.split(self._weights(features).astype(float) + 1e-30, [len(self.own)])
        difference = own @ self.own / own.sum() - background @ self.background / background.sum()
        return np.asarray(self.logit_scale * difference, dtype=np.float32)


Categories = Mapping[str, Category]


def load_categories(runtime: Runtime, clip: Clip, custom: Mapping[str, Sequence[str]]) -> Categories:
    """The built-in categories and a policy's own, by score name. Prompts that the bundle lacks are embedded here."""
    with np.load(runtime.bundle.file("prompts.npz")) as file:
        stored = dict(file)
    categories = {}
    for name, subjects in {**PROMPTS, **{f"custom.{name}": each for name, each in custom.items()}}.items():
        background, unlike = stored["background"], f"unlike.{name}"
        if unlike in LOOK_ALIKES:
            more = stored[unlike] if unlike in stored else _embedded(runtime, clip, LOOK_ALIKES[unlike])
            background = np.concatenate([background, more])
        if name in stored:
            categories[name] = Category(stored[name], background, clip.spec.logit_scale)
            continue
        own = _embedded(runtime, clip, subjects)
        distinct = background[(background @ own.T).max(axis=1) < _SAME_MEANING]
        categories[name] = Category(own, distinct if len(distinct) else background, clip.spec.logit_scale)
    clip.release_text_encoder()
    return categories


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
