"""Rewrites an fp32 transformer for a CPU: attention and activations fused, and the large matrix products in int8."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx_ir as ir
import onnxruntime
from onnx_ir.passes import common as passes
from onnxscript.rewriter.ort_fusions import erfgelu, gelu, mha, sdpa, sdpa_via_mha

from exporters.graphs.int8_weights import BLOCK, InputPlan
from inference.arrays import Array

Feed = Mapping[str, Array]
CONTRIB = "com.microsoft"
# A smaller product is no faster in int8, once its input has been rounded.
_NARROWEST = 256
_LARGE_VOCABULARY = 100_000
_ORIGINS = {"LayerNormalization": "norm", "FastGelu": "activation", "MultiHeadAttention": "attention"}


def write_int8(source: Path, target: Path, calibration: Sequence[Feed]) -> None:
    model = ir.load(source)
    products: dict[ir.Value, list[ir.Node]] = defaultdict(list)
    for node in model.graph:
        if _weight(node) is not None and node.inputs[0] is not None:
            products[node.inputs[0]].append(node)
    samples = _sample(model, [str(value.name) for value in products], calibration) if products else []
    # With a mask, the fused attention is slower than its parts.
    fuse(model, attention="mask" not in calibration[0])
    approximate_gelu(model.graph)
    for nodes, rows in zip(products.values(), samples, strict=True):
        _replace(model.graph, nodes, rows)
    _round_word_vectors(model.graph)
    save_tidied(model, target)


def write_int8_weights(source: Path, target: Path) -> None:
    """For a decoder, which takes so few rows at a time that its time goes on fetching the weights."""
    # ONNX Runtime's own quantiser configures the process's logging when it is imported.
    model = ir.load(source)
    model.opset_imports[CONTRIB] = 1
    for node in list(model.graph):
        if (weight := _weight(node)) is None:
            continue
        tape, (inputs, outputs) = ir.tape.Tape(model.graph), weight.shape
        blocks = weight.T.reshape(outputs, -1, BLOCK)
        scale = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        arrays = {
            "bytes": (np.round(blocks / scale[..., None]) + 128).astype(np.uint8, order="C"),
            "scale": scale.ravel(),
        }
        stored = [tape.initializer(ir.tensor(array), f"{node.name}.{name}") for name, array in arrays.items()]
        options = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        result = tape.op("MatMulNBits", [node.inputs[0], *stored], options, domain=CONTRIB)
        ir.convenience.replace_all_uses_with(node.outputs[0], result, replace_graph_outputs=True)
    save_tidied(model, target)


def save_tidied(model: ir.Model, target: Path) -> None:
    passes.TopologicalSortPass()(model)
    for tidy in (passes.RemoveUnusedNodesPass(), passes.NameFixPass(), passes.ClearMetadataAndDocStringPass()):
        tidy(model)
    ir.save(model, target)


def fuse(model: ir.Model, *, attention: bool) -> None:
    """Into ONNX Runtime's own operators, which TensorRT does not know."""
    model.opset_imports[CONTRIB] = 1
    erfgelu.fuse_erfgelu(model)
    gelu.fuse_gelu(model)
    if attention:
        sdpa.fuse_sdpa(model, apply_shape_inference=True)
        mha.fuse_mha2(model)
        sdpa_via_mha.replace_sdpa_by_mha(model)


def approximate_gelu(nodes: Iterable[ir.Node]) -> None:
    """The form with tanh takes half the time, and differs by far less than rounding to a byte does."""
    for node in (each for each in nodes if each.op_type == "Gelu"):
        node.domain, node.op_type = CONTRIB, "FastGelu"
        node.attributes.clear()


def constant(value: ir.Value | None) -> Array | None:
    return value.const_value.numpy() if value is not None and value.const_value is not None else None


def _weight(node: ir.Node) -> Array | None:
    """The matrix, if the node is a product that is worth rewriting."""
    weight = constant(node.inputs[1]) if node.op_type == "MatMul" else None
    if weight is None or weight.ndim != 2:
        return None
    return weight if min(weight.shape) >= _NARROWEST and len(weight) % BLOCK == 0 else None


def _sample(model: ir.Model, names: list[str], feeds: Sequence[Feed]) -> list[Array]:
    """The rows that each named value holds on the calibration inputs."""
    proto = ir.to_proto(model)
    for name in set(names) - {output.name for output in proto.graph.output}:
        proto.graph.output.add().name = name
    session = onnxruntime.InferenceSession(proto.SerializeToString(), providers=["CPUExecutionProvider"])
    by_feed = [[seen.reshape(-1, seen.shape[-1]) for seen in session.run(names, dict(feed))] for feed in feeds]
    return [np.concatenate(rows) for rows in zip(*by_feed, strict=True)]


def _round_word_vectors(graph: ir.Graph) -> None:
    """A multilingual vocabulary's are most of the model's memory. Each gets its own scale."""
    for node in [each for each in graph if each.op_type == "Gather"]:
        table = constant(node.inputs[0])
        if table is None or table.ndim != 2 or len(table) < _LARGE_VOCABULARY:
            continue
        scale = np.maximum(np.abs(table).max(axis=1, keepdims=True).astype(np.float32), 1e-12) / 127
        tape = ir.tape.Tape(graph)
        rounded, scales = (
            tape.op("Gather", [tape.initializer(ir.tensor(array), f"{node.name}.{name}"), node.inputs[1]])
            for name, array in {"bytes": np.round(table / scale).astype(np.int8), "scale": scale}.items()
        )
        vectors = tape.op("Mul", [tape.op("Cast", [rounded], {"to": ir.DataType.FLOAT}), scales])
        (widening,) = node.successors()
        ir.convenience.replace_all_uses_with(widening.outputs[0], vectors)


def _origin(value: ir.Value | None) -> str:
    """Which part of a transformer the value comes from, if it is one that needs less than the usual care."""
    node = value.producer() if value is not None else None
    before = node.inputs[0].producer() if node and node.inputs[0] is not None else None
    if node and node.op_type == "Reshape" and before and before.op_type == "Transpose":
        return "attention"
    return _ORIGINS.get(node.op_type, "") if node else ""


def _replace(graph: ir.Graph, nodes: Sequence[ir.Node], rows: Array) -> None:
    """The nodes share their input, which is rounded once for all of them."""
    tape, weights = ir.tape.Tape(), [weight for node in nodes if (weight := _weight(node)) is not None]
    origin = _origin(source := nodes[0].inputs[0])
    # Attention's averages have no spikes, and an activation is centred already and is the costliest to rotate.
    block = {"attention": 1, "activation": BLOCK // 2}.get(origin, BLOCK)
    plan = InputPlan.fit(rows, np.hstack(weights), block=block, centred=block == BLOCK)

    def op(kind: str, *inputs: ir.Value | Array | None, domain: str = "", **attributes: int) -> ir.Value:
        values = [stored(each) if isinstance(each, np.ndarray) else each for each in inputs]
        return tape.op(kind, values, attributes, domain=domain)

    def stored(array: Array) -> ir.Value:
        name = f"int8_{len(graph.initializers)}"
        graph.register_initializer(ir.val(name, const_value=ir.tensor(array, name=name)))
        return graph.initializers[name]

    one, zero, last = np.array(1, np.float32), np.array(128, np.uint8), np.array([-1])
    centred = op("Sub", source, plan.centre) if plan.centre.any() else source
    rotated = op("Mul", centred, plan.gain)
    if block > 1:
        rotated = op("MatMul", op("Reshape", rotated, np.array([-1, block])), plan.rotation)
    # Normalised rows are all of one size. Any other row gets its own scale, which keeps its outliers from the rest.
    if origin == "norm":
        scale, row_scale = plan.fixed_scale(rows), None
        rounded = op("QuantizeLinear", op("Reshape", rotated, op("Shape", source)), scale, zero)
    else:
        rotated = op("Reshape", rotated, np.array([-1, len(plan.gain)]))
        extremes = op("ReduceMax", rotated, last), op("Neg", op("ReduceMin", rotated, last))
        scale, row_scale = one, op("Div", op("Max", *extremes, np.array(1e-9, np.float32)), np.array(127, np.float32))
        scales = op("Reshape", row_scale, last)
        rounded = op("QuantizeLinear", rotated, scales, op("Expand", zero, op("Shape", scales)), axis=0)
    exact = op("Gather", centred, plan.exact, axis=-1) if len(plan.exact) else None
    for node, weight in zip(nodes, weights, strict=True):
        matrix, column_scale = plan.rounded(weight)
        replaced, bias = with_bias(node.outputs[0], weight.shape[1])
        bias, factors = bias + plan.centre @ weight, (rounded, matrix, scale, column_scale, zero)
        if row_scale is None:
            result = op("MatMulIntegerToFloat", *factors, None, bias, domain=CONTRIB)
        else:
            result = op("Mul", op("MatMulIntegerToFloat", *factors, domain=CONTRIB), row_scale)
            shape = op("Concat", op("Shape", source, end=-1), np.array([weight.shape[1]]), axis=0)
            result = op("Add", op("Reshape", result, shape), bias)
        if exact is not None:
            result = op("Add", result, op("MatMul", exact, weight[plan.exact]))
        ir.convenience.replace_all_uses_with(replaced, result, replace_graph_outputs=True)
    graph.insert_before(nodes[0], tape.nodes)


def with_bias(product: ir.Value, width: int) -> tuple[ir.Value, Array]:
    """The value after the product's own bias, and that bias, so that one addition serves for both."""
    users = product.consumers()
    if [user.op_type for user in users] == ["Add"]:
        bias = constant(users[0].inputs[1])
        if bias is not None and bias.shape == (width,):
            return users[0].outputs[0], bias
    return product, np.zeros(width, np.float32)
