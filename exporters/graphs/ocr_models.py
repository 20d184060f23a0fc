"""PaddleOCR's two graphs, changed to do the same work faster."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# A weight that training has decayed this far adds nothing to any sum.
_NEGLIGIBLE = 1e-15


def write_detector(source: Path, target: Path) -> None:
    model = _without_denormals(onnx.load(source))
    _take_bytes(model.graph)
    onnx.save(model, target)


def write_recogniser(source: Path, target: Path) -> None:
    model = _without_denormals(onnx.load(source))
    _take_any_height(model.graph)
    _take_bytes(model.graph)
    _give_only_the_best(model.graph)
    del model.graph.value_info[:]
    onnx.save(model, target)


def _without_denormals(model: onnx.ModelProto) -> onnx.ModelProto:
    """A tenth of the detector's weights are denormal or nearly so, which trebles its time on Intel's processors."""
    for tensor in (each for each in model.graph.initializer if each.data_type == TensorProto.FLOAT):
        weights = numpy_helper.to_array(tensor)
        tensor.CopyFrom(numpy_helper.from_array(np.where(np.abs(weights) < _NEGLIGIBLE, 0, weights), tensor.name))
    return model


def _take_any_height(graph: onnx.GraphProto) -> None:
    """It averages the three rows that are left of 48 pixels. Averaging however many there are changes nothing at 48."""
    index, pooling = next((index, node) for index, node in enumerate(graph.node) if node.op_type == "AveragePool")
    rows = helper.make_node("ReduceMean", [pooling.input[0]], ["mean_of_rows"], axes=[2])
    pooling.input[0] = rows.output[0]
    for attribute in (each for each in pooling.attribute if each.name in {"kernel_shape", "strides"}):
        attribute.ints[0] = 1
    graph.node.insert(index, rows)
    graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"


def _take_bytes(graph: onnx.GraphProto) -> None:
    """The host then copies a quarter as much, and a GPU does the scaling."""
    pixels = graph.input[0]
    for node in (each for each in graph.node if each.input[:1] == [pixels.name]):
        node.input[0] = "from_minus_one"
    constants = {"half_range": 127.5, "one": 1}
    graph.initializer.extend(numpy_helper.from_array(np.array(v, np.float32), name) for name, v in constants.items())
    graph.node.insert(0, helper.make_node("Sub", ["from_zero", "one"], ["from_minus_one"]))
    graph.node.insert(0, helper.make_node("Div", ["as_floats", "half_range"], ["from_zero"]))
    graph.node.insert(0, helper.make_node("Cast", [pixels.name], ["as_floats"], to=TensorProto.FLOAT))
    pixels.type.tensor_type.elem_type = TensorProto.UINT8


def _give_only_the_best(graph: onnx.GraphProto) -> None:
    """For each step, the likeliest character and how likely it and a space are, in place of 18,000 likelihoods."""
    every = graph.output.pop().name
    graph.initializer.append(numpy_helper.from_array(np.array(-1), "last_character"))
    graph.node.extend(
        [
            helper.make_node("ReduceMax", [every], ["likelihood"], axes=[2], keepdims=0),
            helper.make_node("ArgMax", [every], ["character"], axis=2, keepdims=0),
            helper.make_node("Gather", [every, "last_character"], ["space"], axis=2),
        ]
    )
    kinds = {"likelihood": TensorProto.FLOAT, "character": TensorProto.INT64, "space": TensorProto.FLOAT}
    graph.output.extend(helper.make_tensor_value_info(name, kind, ["lines", "steps"]) for name, kind in kinds.items())
