"""Rewrites an fp32 graph for a GPU: fp16 inside, with fp32 inputs, outputs and normalisation."""

from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes import common as passes
from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16
from onnxscript.optimizer import optimize

from exporters.graphs.int8 import constant, fuse

_OPSET = 18
_CUBED = (-16, 16)


def write_fp16(source: Path, target: Path, *, fused: bool = False) -> None:
    proto = onnx.load(source)
    if proto.opset_import[0].version < _OPSET:  # PaddleOCR's are older than some of CUDA's fp16 kernels.
        proto = onnx.version_converter.convert_version(proto, _OPSET)
    model = ir.from_proto(proto)
    if fused:
        fuse(model, attention=True)
    optimize(model)
    bound_cubes(model.graph)
    _cast_bytes_first(model.graph)
    passes.NameFixPass()(model)
    proto = convert_float_to_float16(
        ir.to_proto(model),
        keep_io_types=True,
        op_block_list=[*DEFAULT_OP_BLOCK_LIST, "LayerNormalization"],
        node_block_list=[node.name for start in model.graph for node in _normalisation_from(start)],
    )
    model = ir.from_proto(proto)
    model.graph.sort()  # The converter puts its casts last.
    optimize(model)
    passes.ClearMetadataAndDocStringPass()(model)
    ir.save(model, target)


def bound_cubes(graph: ir.Graph) -> None:
    """GELU cubes its input, which overflows fp16 on real memes. Its tanh is 1 long before that, so nothing changes."""
    for number, node in enumerate([each for each in graph if each.op_type == "Pow" and constant(each.inputs[1]) == 3]):
        tape = ir.tape.Tape()
        ends = [tape.op("Constant", [], {"value": ir.tensor(np.array(end, np.float32))}) for end in _CUBED]
        bounded = tape.op("Clip", [node.inputs[0], *ends])
        for place, added in enumerate(tape.nodes):
            added.outputs[0].name = f"bounded_{number}_{place}"
        graph.insert_before(node, tape.nodes)
        node.replace_input_with(0, bounded)


def _cast_bytes_first(graph: ir.Graph) -> None:
    """TensorRT takes bytes as an input, but can do nothing with them other than cast them."""
    for value in (value for value in graph.inputs if value.dtype == ir.DataType.UINT8):
        cast = next(node for node in value.consumers() if node.op_type == "Cast")
        for node, index in value.uses():
            if node.op_type == "Shape":
                node.replace_input_with(index, cast.outputs[0])
    graph.sort()


def _normalisation_from(node: ir.Node) -> list[ir.Node]:
    """The nodes from a sum of squares, which overflows fp16, to the division by its root."""
    chain = [node]
    is_variance = node.op_type == "Pow" and [user.op_type for user in node.successors()] == ["ReduceMean"]
    while is_variance or node.op_type == "ReduceL2":
        if chain[-1].op_type == "Div" or not chain[-1].successors():
            return chain
        chain.append(chain[-1].successors()[0])
    return []
