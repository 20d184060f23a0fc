"""A few fixed input sizes for OCR on a GPU, where cuDNN plans every convolution again whenever the size changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from inference.arrays import Array
from inference.runtime.device import Runtime
from inference.runtime.gpu import Profile
from inference.runtime.graph import Graph

Size = tuple[int, int]
SIZES: Mapping[str, list[Size]] = {
    "ocr-detect": [(544, 544), (704, 704), (1280, 1280)],
    "ocr-recognise": [(32, 160), (32, 320), (32, 640), (32, 1280), (48, 640)],
}
_COLUMNS_A_STEP = 8
_USUAL_PIXELS = {"ocr-detect": 704 * 704, "ocr-recognise": 32 * 1280}


def profile_of(size: Size) -> Profile:
    shape = (1, 3, *size)
    return {"x": (shape, shape, shape)}


@dataclass(frozen=True)
class OcrGraph:
    any_size: Graph
    fixed: Mapping[Size, Graph] = field(default_factory=dict)
    """A session for each size, smallest first. What fits none of them is rare, and runs as it is."""
    pads_height: bool = False

    @classmethod
    def open(cls, runtime: Runtime, name: str) -> "OcrGraph":
        any_size = runtime.graph(name, threads=1)
        any_size.gives_back_past = 3 * _USUAL_PIXELS[name]
        height = any_size.input_shape[2]
        sizes = [size for size in SIZES[name] if runtime.gpu_shapes and (isinstance(height, str) or size[0] == height)]
        fixed = {size: runtime.graph(name, threads=1, profile=profile_of(size)) for size in sizes}
        for size, graph in fixed.items() if runtime.device != "cpu" else ():  # Plans them before the first post.
            graph(x=np.zeros((1, 3, *size), np.float32))
        return cls(any_size, fixed, pads_height=name == "ocr-detect")

    def __call__(self, pixels: Array) -> Array:
        height, width = pixels.shape[2:]
        size = next(
            (
                size
                for size in self.fixed
                if width <= size[1] and (height <= size[0] if self.pads_height else height == size[0])
            ),
            None,
        )
        if size is None:
            return self.any_size(x=pixels)[0]
        # Both models pool over the whole input. Padding with more of the same leaves those averages as they were.
        padded = np.pad(pixels, [(0, 0), (0, 0), (0, size[0] - height), (0, size[1] - width)], "wrap")
        (output,) = self.fixed[size](x=padded)
        return output[:, :, :height, :width] if output.ndim == 4 else output[:, : width // _COLUMNS_A_STEP]
