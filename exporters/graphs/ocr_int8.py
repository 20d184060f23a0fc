"""Moves the bulk of an OCR graph's work into int8: its wide pointwise convolutions, and the recogniser's last layer.

Each input is scaled by its own range as it runs, so nothing needs calibrating.
"""

from pathlib import Path

import onnx_ir as ir
import onnxruntime

from exporters.graphs.int8 import CONTRIB, approximate_gelu, constant, save_tidied, with_bias
from exporters.graphs.int8_weights import in_bytes
from inference.arrays import Array

# A narrower product gains less than the two transpositions around it cost.
_NARROWEST = 96
_SMALLEST_ALPHABET = 10_000


def write_ocr_int8(source: Path, target: Path) -> None:
    # Paddle adds each convolution's bias in a node of its own.
    _optimise(source, target, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC)
    model = ir.load(target)
    model.opset_imports[CONTRIB] = 1
    for node in list(model.graph):
        weight = constant(node.inputs[1]) if node.op_type in {"Conv", "MatMul"} else None
        if weight is None:
            continue
        tape, inputs = ir.tape.Tape(model.graph), node.inputs[0]
        if node.op_type == "Conv" and len(node.inputs) == 3 and _widens_or_narrows(weight):
            replaced, bias = node.outputs[0], constant(node.inputs[2])
            channels_last = tape.op("Transpose", [inputs], {"perm": [0, 2, 3, 1]})
            product = _product(tape, channels_last, weight[:, :, 0, 0].T, bias, replaced)
            result = tape.op("Transpose", [product], {"perm": [0, 3, 1, 2]})
        elif node.op_type == "MatMul" and weight.shape[1] > _SMALLEST_ALPHABET:
            replaced, bias = with_bias(node.outputs[0], weight.shape[1])
            result = _product(tape, inputs, weight, bias, replaced)
        else:
            continue
        ir.convenience.replace_all_uses_with(replaced, result)
    save_tidied(model, target)
    # This cancels the transpositions inside each pair, and makes one node of its GELU.
    _optimise(target, target, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)
    model = ir.load(target)
    products = (node for node in model.graph if node.op_type == "DynamicQuantizeMatMul")
    approximate_gelu([user for node in products for user in node.successors()])
    save_tidied(model, target)


def _optimise(source: Path, target: Path, level: onnxruntime.GraphOptimizationLevel) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(
        source.read_bytes(), options, ["CPUExecutionProvider"], disabled_optimizers={"SkipLayerNormFusion"}
    )


def _widens_or_narrows(weight: Array) -> bool:
    """Whether it is one of the pair that doubles a block's channels and halves them again."""
    narrow, wide = sorted(weight.shape[:2])
    return weight.shape[2:] == (1, 1) and wide == 2 * narrow and narrow >= _NARROWEST


def _product(tape: ir.tape.Tape, rows: ir.Value | None, weight: Array, bias: Array | None, like: ir.Value) -> ir.Value:
    matrix, scale, offset = (
        tape.initializer(ir.tensor(array), f"{like.name}.{number}") if array is not None else None
        for number, array in enumerate([*in_bytes(weight), bias])
    )
    return tape.op("DynamicQuantizeMatMul", [rows, matrix, scale, None, offset], domain=CONTRIB)
