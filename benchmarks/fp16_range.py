"""The largest values inside the fp32 graphs, against what fp16 holds. Usage: fp16_range.py MEMES [COUNT]"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from onnx import TensorProto, helper

from exporters.graphs.fp16 import bound_cubes
from inference.arrays import Array
from inference.detectors.models import Models
from inference.runtime.bundle import graph_file
from inference.runtime.device import Runtime
from inference.runtime.graph import Graph
from memedetox.startup import ensure_bundle
from moderation.settings import ModerationSettings
from training.heads.features import first_frame

NAMES = ("clip-picture", "text", "ocr-detect", "ocr-recognise")
MOST = float(np.finfo(np.float16).max)
# An attention mask is the lowest float by design, and the fp16 graph has a mask of its own.
MASK = 1e30
peaks: dict[str, tuple[float, str]] = {}


class Watched(Graph):
    """Gives its usual outputs, and notes the largest value of any node."""

    def __init__(self, name: str, source: Path) -> None:
        bounded = ir.load(source)
        bound_cubes(bounded.graph)
        model = onnx.shape_inference.infer_shapes(ir.to_proto(bounded))
        self._name, self._usual = name, [output.name for output in model.graph.output]
        floats = {each.name for each in model.graph.value_info if each.type.tensor_type.elem_type == TensorProto.FLOAT}
        self._nodes = [node for node in model.graph.node if node.output[0] in floats]
        for value in (node.output[0] for node in self._nodes):
            model.graph.node.append(helper.make_node("Abs", [value], [f"{value}.size"]))
            model.graph.node.append(helper.make_node("ReduceMax", [f"{value}.size"], [f"{value}.peak"], keepdims=0))
            model.graph.output.add().name = f"{value}.peak"
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(model, file.name)
            super().__init__(Path(file.name), threads=1)

    def __call__(self, outputs: list[str] | None = None, /, **inputs: Array) -> list[Array]:
        given = super().__call__(**inputs)
        found = zip(map(float, given[len(self._usual) :]), (node.op_type for node in self._nodes), strict=True)
        peaks[self._name] = max(peaks.get(self._name, (0, "")), *(each for each in found if each[0] < MASK))
        return [given[self._usual.index(name)] for name in outputs or self._usual]


class Watching(Runtime):
    def graph(self, name: str, **options: Any) -> Graph:
        return Watched(name, self.bundle.file(graph_file(name))) if name in NAMES else super().graph(name, **options)


def main(folder: Path, count: int) -> None:
    settings = ModerationSettings(device="cpu", precision="fp32")
    Models(Watching(ensure_bundle(settings), settings)).frames(map(first_frame, sorted(folder.iterdir())[:count]), {})
    for name, (peak, operator) in peaks.items():
        print(f"{name}: {peak:,.0f} from {operator}, which is {peak / MOST:.1%} of fp16's range")
    sys.exit(any(peak > MOST / 2 for peak, _ in peaks.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 40)
