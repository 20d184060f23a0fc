"""The faster forms of the graphs that every post goes through, and the check that they still score as fp32 does."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from exporters import probes
from exporters.fp16 import write_fp16
from exporters.graphs import ParityError
from exporters.int8 import Feed, write_int8
from inference.bundle import Bundle, graph_file
from inference.judge import Judge
from inference.judgement import Content, Judgement
from inference.parity import write_reference
from inference.pictures.meme import as_jpeg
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
    """The largest difference from fp32 in any score, for each precision, through the whole pipeline."""
    posts = [*map(Content, probes.SENTENCES), *(Content(pictures=(as_jpeg(p),)) for p in probes.pictures(4, seed=1))]
    expected = _scores(bundle, "fp32", posts)
    return {
        f"scores.{precision}": compare(_scores(bundle, precision, posts), expected, precision)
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


def _scores(bundle: Bundle, precision: str, posts: Sequence[Content]) -> list[Mapping[str, float]]:
    settings = InferenceSettings.model_validate({"device": "cpu", "precision": precision, "policy": "default"})
    return [each.scores for each in Judge(bundle, settings).judge(posts) if isinstance(each, Judgement)]
