"""Checks that the faster graphs of a bundle score as fp32 does, from what each gave for the probes at export."""

from collections.abc import Mapping, Sequence

import numpy as np

from inference.arrays import Array, sigmoid
from inference.errors import SetupError
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION, Bundle, HeadSpec, graph_file
from inference.runtime.graph import Graph
from inference.scores import PROMPTS

# Of a score from 0 to 1: on average, and at worst.
_MEAN_DRIFT, _WORST_DRIFT = 0.015, 0.1


def check_scores(bundle: Bundle, heads: Sequence[HeadSpec]) -> float:
    """Return the largest difference from fp32 in the scores of words, prompts and these heads. Raises if large."""
    forms = bundle.form_of("text"), bundle.form_of("clip-picture")
    return compare(_scores(bundle, heads, *forms), _scores(bundle, heads, "fp32", "fp32"), forms[0])


def compare(actual: Mapping[str, Array], expected: Mapping[str, Array], precision: str) -> float:
    drifts = {score: np.abs(actual[score] - values) for score, values in expected.items()}
    for score, drift in drifts.items():
        if not (drift.mean() <= _MEAN_DRIFT and drift.max() <= _WORST_DRIFT):
            raise SetupError(
                f"In {precision}, {score} differs from fp32 by {drift.mean():.2g} on average and {drift.max():.2g} at "
                f"worst, over {_MEAN_DRIFT} or {_WORST_DRIFT}: export with --precision fp32"
            )
    return max(float(drift.max()) for drift in drifts.values())


def _scores(bundle: Bundle, heads: Sequence[HeadSpec], text_form: str, picture_form: str) -> dict[str, Array]:
    text, pictures, prompts = (
        dict(np.load(bundle.file(f"{name}.npz"))) for name in ("text.probes", "clip-picture.probes", "prompts")
    )
    scores = dict(zip(TEXT_OUTPUTS[TEXT_VERSION], sigmoid(text[f"{text_form}.logits"]).T, strict=True))
    shown = pictures[f"{picture_form}.features"]
    for name in PROMPTS:
        own, others = (
            np.logaddexp.reduce(bundle.manifest.clip.logit_scale * shown @ prompts[each].T, axis=1)
            for each in (name, "background")
        )
        scores[name] = sigmoid(own - others)
    features = {"picture_features": shown, "text_features": text[f"{text_form}.features"][: len(shown)]}
    for head in heads:
        if set(head.inputs) == features.keys() and head.text_version == TEXT_VERSION:
            scores[head.score_name] = 1 - Graph(bundle.file(graph_file(head.graph)))(**features)[0][:, 0]
    return scores
