"""One PyTorch module to one ONNX graph, checked against its source."""

import contextlib
import io
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from inference.errors import SetupError
from inference.runtime.graph import Graph
from inference.runtime.parity import write_reference

MOST_DRIFT = 5e-3


class ParityError(SetupError):
    """An exported graph does not compute what its source does."""


class HalfEmbedding(nn.Module):
    """A vocabulary of 250,000 words is most of a small model's size, and half precision is enough to store it."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.weight = nn.Parameter(embedding.weight.detach().half(), requires_grad=False)

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.weight).float()


def drift(module: nn.Module, graph: Graph, inputs: Mapping[str, Tensor]) -> float:
    """The largest difference between a module's outputs and a graph's, relative to their size."""
    with torch.no_grad():
        expected = module(*inputs.values())
    expected = [output.numpy() for output in ([expected] if isinstance(expected, Tensor) else expected)]
    actual = graph(**{name: value.numpy() for name, value in inputs.items()})
    return float(
        np.max([np.abs(a - e).max() / max(np.abs(e).max(), 1e-6) for a, e in zip(actual, expected, strict=True)])
    )


def export_graph(
    module: nn.Module,
    path: Path,
    outputs: Sequence[str],
    example: Mapping[str, Tensor],
    trial: Mapping[str, Tensor],
) -> float:
    """Export on `example`, check on `trial`, and return the drift.

    Every axis whose size differs between the two is dynamic, so the check also proves that it is.
    """
    dynamic = [
        {axis: torch.export.Dim.DYNAMIC for axis, size in enumerate(value.shape) if size != trial[name].shape[axis]}
        for name, value in example.items()
    ]
    for talkative in ("torch.onnx", "onnxscript"):
        logging.getLogger(talkative).setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            path,
            input_names=list(example),
            output_names=list(outputs),
            dynamic_shapes=dynamic,
            external_data=False,
            opset_version=18,
            verbose=False,
        )
    measured = drift(module, Graph(path), trial)
    if not measured <= MOST_DRIFT:
        raise ParityError(f"{path.name} differs from its PyTorch source by {measured:.2g}, over {MOST_DRIFT}")
    write_reference(path, {name: value.numpy() for name, value in trial.items()})
    return measured
