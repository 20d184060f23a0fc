"""PaddleOCR's recogniser, made to take lines of any height."""

from pathlib import Path

import onnx
from onnx import helper


def write_any_height(source: Path, target: Path) -> None:
    """It averages the three rows that are left of 48 pixels. Averaging however many there are changes nothing at 48."""
    model = onnx.load(source)
    graph = model.graph
    index, pooling = next((index, node) for index, node in enumerate(graph.node) if node.op_type == "AveragePool")
    rows = helper.make_node("ReduceMean", [pooling.input[0]], ["mean_of_rows"], axes=[2])
    pooling.input[0] = rows.output[0]
    for attribute in (each for each in pooling.attribute if each.name in {"kernel_shape", "strides"}):
        attribute.ints[0] = 1
    graph.node.insert(index, rows)
    graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    del graph.value_info[:]
    onnx.save(model, target)
