"""A graph's reference: one input, and what fp32 made of it when the bundle was built."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inference.arrays import Array, relative_error
from inference.runtime.bundle import FUSED, Bundle
from inference.runtime.graph import Graph

MOST_ERROR = {"fp32": 0.02, "fp16": 0.05, FUSED: 0.05, "int8": 0.15}
"""Relative to the output's length. int8 is at a third of its limit when it is sound, and past 0.5 when it saturates."""
_SUFFIX = ".reference.npz"


def write_reference(graph: Path, inputs: Mapping[str, Array]) -> Array:
    """Store the inputs and the graph's first output beside it, and return that output."""
    expected = Graph(graph)(**inputs)[0]
    arrays: dict[str, Any] = {**inputs, "expected": expected}
    np.savez_compressed(graph.with_suffix(_SUFFIX), **arrays)
    return expected


@dataclass(frozen=True)
class Reference:
    inputs: Mapping[str, Array]
    expected: Array

    @classmethod
    def all_in(cls, bundle: Bundle) -> dict[str, "Reference"]:
        references = {}
        for name in (name for name in bundle.manifest.checksums if name.endswith(_SUFFIX)):
            with np.load(bundle.file(name)) as file:
                inputs = {key: file[key] for key in file if key != "expected"}
                references[name.removesuffix(_SUFFIX)] = cls(inputs, file["expected"])
        return references

    def error(self, graph: Graph) -> float:
        """The length of the difference in the first output, relative to that output's."""
        return relative_error(graph(**self.inputs)[0], self.expected)
