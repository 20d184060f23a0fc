"""The cross-data-set table: heads trained on one set or on all, and tested on each."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from inference.parts import Frame
from inference.runtime.bundle import HeadInput
from training.datasets.layouts import Sample
from training.evaluation import metrics
from training.evaluation.judged import Judged, first_part
from training.evaluation.results import Table
from training.heads.features import Features
from training.heads.fit import Architecture, Recipe, TrainedHead, fit_head
from training.heads.optimisers import predict


def cross_table(
    datasets: Mapping[str, Sequence[Sample]],
    tests: Sequence[Judged],
    architectures: Sequence[Architecture],
    features: Features,
    benign: str | None = None,
) -> Table:
    """AUROC. The test inputs are those that the served pipeline made, with its own OCR."""
    trainable = {name: rows for name, rows in datasets.items() if any(row.split == "train" for row in rows)}
    if len(trainable) > 1:
        trainable["all"] = [row for rows in trainable.values() for row in rows]
    table: Table = {}
    for architecture in architectures:
        for name, rows in trainable.items():
            head = fit_head(rows, Recipe(architecture, benign=benign), features)
            table[f"{architecture} on {name}"] = {
                test.name: metrics.estimate(metrics.auroc, test.harmful, head_scores(head, test, features))
                for test in tests
            }
    return table


def head_scores(head: TrainedHead, test: Judged, features: Features, interpretations: Sequence[str] = ()) -> Tensor:
    """Score the test's posts with a head that is in no bundle."""
    parts = [first_part(judgement).part for judgement in test.judgements]
    frames = [part for part in parts if isinstance(part, Frame)]
    # The words are encoded again, since the bundle's text model may be older than the one that the head learnt from.
    described = zip(parts, interpretations or [""] * len(parts), strict=True)
    samples = [Sample("", "", part.text, interpretation=each) for part, each in described]

    def given(kind: HeadInput) -> Tensor:
        if kind in {"pixels", "picture_features"} and frames:
            blank = np.zeros_like(frames[0].pixels if kind == "pixels" else frames[0].features)
            own = (each if isinstance(each, Frame) else None for each in parts)
            rows = [blank if each is None else each.pixels if kind == "pixels" else each.features for each in own]
            return torch.from_numpy(np.stack(rows))
        return features.of(kind, samples, head.vocabulary)

    return 1 - predict(head.model, list(map(given, head.file.spec.inputs)))[:, 0]
