"""Turns an fp32 graph into the forms that a device runs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from exporters.graphs.export import ParityError
from exporters.graphs.fp16 import write_fp16
from exporters.graphs.int8 import Feed, write_int8
from inference.arrays import relative_error
from inference.runtime.bundle import FUSED, graph_file
from inference.runtime.graph import Graph
from inference.runtime.parity import MOST_ERROR, write_reference


def write_forms(
    source: Path,
    forms: Sequence[str],
    trial: Feed,
    calibration: Sequence[Feed] = (),
    probes: Sequence[Feed] = (),
    in_int8: Callable[[Path, Path], None] | None = None,
) -> None:
    """Write each form beside `source`, and delete `source` unless `fp32` is one of them.

    Each is checked on `trial`, which is kept for `doctor`. The outputs for `probes` are kept for `check_scores`.
    """
    writers: dict[str, Callable[[Path, Path], None]] = {
        "int8": in_int8 or partial(write_int8, calibration=calibration),
        "fp16": write_fp16,
        FUSED: partial(write_fp16, fused=True),
    }
    expected, probed = write_reference(source, trial), dict[str, Any]()
    for form in dict.fromkeys(("fp32", *forms)):
        path = source.with_name(graph_file(source.stem, form))
        if form != "fp32":
            writers[form](source, path)
        graph = Graph(path)
        if not (error := relative_error(graph(**trial)[0], expected)) <= MOST_ERROR[form]:
            raise ParityError(f"{path.name} differs from fp32 by {error:.2g}, over {MOST_ERROR[form]}")
        for name in {"logits", "features"}.intersection(graph.output_names) if probes else ():
            probed[f"{form}.{name}"] = np.concatenate([graph([name], **feed)[0] for feed in probes])
    if probed:
        np.savez(source.with_suffix(".probes.npz"), **probed)
    if "fp32" not in forms:
        source.unlink()
