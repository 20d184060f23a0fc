"""A few fixed input sizes for OCR on a GPU, where cuDNN plans every convolution again whenever the size changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from inference.arrays import Array
from inference.gpu import Profile
from inference.graph import Graph
from inference.runtime import Runtime

Size = tuple[int, int]
SIZES: Mapping[str, list[Size]] = {
    "ocr-detect": [(640, 640), (800, 800), (1280, 1280)],
    "ocr-recognise": [(48, 160), (48, 320), (48, 640), (48, 1280)],
}
_COLUMNS_A_STEP = 8


def profile_of(size: Size) -> Profile:
    shape = (1, 3, *size)
    return {"x": (shape, shape, shape)}


@dataclass(frozen=True)
class OcrGraph:
    any_size: Graph
    fixed: Mapping[Size, Graph] = field(default_factory=dict)
    """A session for each size, smallest first. What fits none of them is rare, and runs as it is."""

    @classmethod
    def open(cls, runtime: Runtime, name: str) -> "OcrGraph":
        sizes = SIZES[name] if runtime.gpu_shapes else []
        fixed = {size: runtime.graph(name, threads=1, profile=profile_of(size)) for size in sizes}
        for size, graph in fixed.items() if runtime.device != "cpu" else ():  # Plans them before the first post.
            graph(x=np.zeros((1, 3, *size), np.float32))
        return cls(runtime.graph(name, threads=1), fixed)

    def __call__(self, pixels: Array) -> Array:
        height, width = pixels.shape[2:]
        size = next((size for size in self.fixed if height <= size[0] and width <= size[1]), None)
        if size is None:
            return self.any_size(x=pixels)[0]
        # Both models pool over the whole input. Padding with more of the same leaves those averages as they were.
        padded = np.pad(pixels, [(0, 0), (0, 0), (0, size[0] - height), (0, size[1] - width)], "wrap")
        (output,) = self.fixed[size](x=padded)
        return output[:, :, :height, :width] if output.ndim == 4 else output[:, : width // _COLUMNS_A_STEP]
