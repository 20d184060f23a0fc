"""The faster forms of the graphs that every post goes through, and the check that they still score as fp32 does."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from exporters import probes
from exporters.graphs.export import ParityError
from exporters.graphs.fp16 import write_fp16
from exporters.graphs.int8 import Feed, write_int8
from inference.detectors.base import Setup
from inference.detectors.catalogue import Detectors
from inference.detectors.models import Models
from inference.parts import Passage
from inference.running.runner import Runner
from inference.runtime.bundle import Bundle, graph_file
from inference.runtime.device import Runtime
from inference.runtime.parity import write_reference
from inference.settings import InferenceSettings

# Of a score from 0 to 1: on average, and at worst.
_MEAN_DRIFT, _WORST_DRIFT = 0.015, 0.1


def write_faster(folder: Path, name: str, trial: Feed, calibration: Sequence[Feed] = ()) -> None:
    """fp16, int8 if there is `calibration`, and what fp32 makes of `trial`, for `doctor` to compare them with."""
    source = folder / graph_file(name)
    write_reference(source, trial)
    write_fp16(source, folder / graph_file(name, "fp16"))
    if calibration:
        write_int8(source, folder / graph_file(name, "int8"), calibration)


def check_scores(bundle: Bundle) -> dict[str, float]:
    """The largest difference from fp32 in any score, for each precision, from pixels and text to scores."""
    expected = _scores(bundle, "fp32")
    return {
        f"scores.{precision}": compare(_scores(bundle, precision), expected, precision)
        for precision in ("int8", "fp16")
    }


def compare(actual: Sequence[Mapping[str, float]], expected: Sequence[Mapping[str, float]], precision: str) -> float:
    worst = 0.0
    for score in sorted({name for scores in expected for name in scores}):
        drift = np.abs([a[score] - e[score] for a, e in zip(actual, expected, strict=True) if score in e])
        if not (drift.mean() <= _MEAN_DRIFT and drift.max() <= _WORST_DRIFT):
            raise ParityError(
                f"In {precision}, {score} differs from fp32 by {drift.mean():.2g} on average and {drift.max():.2g} at "
                f"worst, over {_MEAN_DRIFT} or {_WORST_DRIFT}"
            )
        worst = max(worst, float(drift.max()))
    return worst


def _scores(bundle: Bundle, precision: str) -> list[Mapping[str, float]]:
    runtime = Runtime(bundle, InferenceSettings.model_validate({"device": "cpu", "precision": precision}))
    runner = Runner(Models(runtime))
    detectors = Detectors.build(Setup(runner.models))
    pictures = runner.frames([(each, each.size) for each in probes.pictures(4, seed=1)], 0, detectors).views
    return [part.scores for part in (*runner.passages(map(Passage, probes.SENTENCES), detectors), *pictures)]
