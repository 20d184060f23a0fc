"""A few fixed input sizes for OCR on a GPU, where cuDNN plans every convolution again whenever the size changes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from inference.arrays import Array
from inference.runtime.device import Runtime
from inference.runtime.gpu import Profile
from inference.runtime.graph import Graph

Size = tuple[int, int]
DETECT, RECOGNISE = "ocr-detect", "ocr-recognise"
BATCHES: Mapping[str, Mapping[Size, int]] = {
    DETECT: {(544, 544): 16, (768, 768): 8, (1280, 1280): 1},
    RECOGNISE: {(32, 400): 64, (32, 1280): 48, (48, 1280): 32},
}
"""Each size, smallest first, and how many inputs of it make a batch."""
_COLUMNS_A_STEP = 8
_USUAL_PIXELS = {DETECT: 704 * 704, RECOGNISE: 32 * 1280}
# Up to this share of a batch goes one by one, since the rest of the batch would be padding.
_FEW = 1 / 8


def profile_of(size: Size, count: int = 1) -> Profile:
    shape = (count, 3, *size)
    return {"x": (shape, shape, shape)}


@dataclass(frozen=True)
class OcrGraph:
    any_size: Graph
    name: str = ""
    batches: Mapping[Size, int] = field(default_factory=dict)
    """What fits none of these sizes is rare, and runs as it is."""
    fixed: Callable[[Size, int], Graph] | None = None
    """Gives the session for so many inputs of a size."""

    @classmethod
    def open(cls, runtime: Runtime, name: str) -> "OcrGraph":
        any_size = runtime.graph(name, threads=1)
        any_size.gives_back_past = 3 * _USUAL_PIXELS[name]
        if not runtime.gpu_shapes:
            return cls(any_size, name)
        height = any_size.input_shape[2]
        batches = {size: most for size, most in BATCHES[name].items() if isinstance(height, str) or size[0] == height}
        fixed = cache(lambda size, count: runtime.graph(name, threads=1, profile=profile_of(size, count)))
        for size, most in batches.items() if runtime.device != "cpu" else ():  # Plans them before the first post.
            for count in {1, most}:
                _run(fixed(size, count), np.zeros((count, 3, *size), np.uint8))
        return cls(any_size, name, batches, fixed)

    @property
    def stage(self) -> str:
        return self.name.replace("-", "_")

    def size_for(self, pixels: Array) -> Size | None:
        height, width = pixels.shape[2:]
        fits = (size for size in self.batches if width <= size[1] and height <= size[0])
        return next((size for size in fits if self.name == DETECT or height == size[0]), None)

    def most(self, size: Size | None) -> int:
        return self.batches[size] if size else 1

    def __call__(self, inputs: Sequence[Array]) -> list[list[Array]]:
        """Each input's outputs. The inputs all have one `size_for`, and are at most a batch."""
        size = self.size_for(inputs[0])
        if size is None or self.fixed is None:
            return [_run(self.any_size, each) for each in inputs]
        if len(inputs) > max(1, _FEW * self.most(size)):
            return _padded_run(self.fixed(size, self.most(size)), inputs, size, self.most(size))
        return [_padded_run(self.fixed(size, 1), [each], size, 1)[0] for each in inputs]


def _run(graph: Graph, pixels: Array) -> list[Array]:
    """PaddleOCR's own graphs take floats."""
    return graph(x=pixels if graph.takes_bytes else pixels.astype(np.float32) / 127.5 - 1)


def _padded_run(graph: Graph, inputs: Sequence[Array], size: Size, count: int) -> list[list[Array]]:
    batch = np.zeros((count, 3, *size), np.uint8)
    for row, each in zip(batch, inputs, strict=False):
        # Both models pool over the whole input. Padding with more of the same leaves those averages as they were.
        height, width = each.shape[2:]
        for top in range(0, size[0], height):
            for left in range(0, size[1], width):
                row[:, top : top + height, left : left + width] = each[0, :, : size[0] - top, : size[1] - left]
    outputs = _run(graph, batch)
    return [[_cut(output[row : row + 1], *each.shape[2:]) for output in outputs] for row, each in enumerate(inputs)]


def _cut(output: Array, height: int, width: int) -> Array:
    """A copy, so that one slow post does not keep its whole batch's outputs."""
    return (output[:, :, :height, :width] if output.ndim == 4 else output[:, : width // _COLUMNS_A_STEP]).copy()
