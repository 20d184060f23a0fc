"""The CLIP model's two encoders."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from inference.bundle import ClipSpec
from inference.runtime import Array, Graph, Runtime

_BATCH = 8


def clip_pixels(image: Image.Image, spec: ClipSpec) -> Array:
    """The whole picture, squeezed square. A centre crop would hide whatever is at the sides."""
    return np.asarray(image.resize((spec.size, spec.size), spec.resample))


def clip_ids(texts: Sequence[str], tokenizer: Tokenizer, spec: ClipSpec) -> Array:
    tokenizer.no_padding()
    tokenizer.enable_truncation(spec.context)
    rows = [encoding.ids for encoding in tokenizer.encode_batch([text.lower() for text in texts])]
    return np.array([row + [spec.pad_id] * (spec.context - len(row)) for row in rows])


class Clip:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.spec = runtime.bundle.manifest.clip
        self._picture = runtime.graph("clip-picture")

    def pictures(self, pixels: Sequence[Array]) -> list[Array]:
        """Unit features of pictures that `clip_pixels` prepared."""
        batches = (np.stack(pixels[start : start + _BATCH]) for start in range(0, len(pixels), _BATCH))
        return [row for batch in batches for row in self._picture(["features"], pixels=batch)[0]]

    def patches(self, pixels: Array) -> Array:
        """The last layer's activations, one row for each patch."""
        return self._picture(["patches"], pixels=pixels[None])[0]

    def texts(self, texts: Sequence[str]) -> Array:
        graph, tokenizer = self._text_encoder
        ids = clip_ids(texts, tokenizer, self.spec)
        return np.concatenate([graph(ids=ids[start : start + _BATCH])[0] for start in range(0, len(ids), _BATCH)])

    def release_text_encoder(self) -> None:
        self.__dict__.pop("_text_encoder", None)

    @cached_property
    def _text_encoder(self) -> tuple[Graph, Tokenizer]:
        return self._runtime.graph("clip-text"), self._runtime.bundle.tokenizer("clip-text")
