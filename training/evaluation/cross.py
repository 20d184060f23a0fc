"""The cross-data-set table: heads trained on one set or on all, and tested on each."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from inference.detectors.results import Evidence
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
                test.name: metrics.estimate(metrics.auroc, test.harmful, head_scores(head, _evidence(test), features))
                for test in tests
            }
    return table


def _evidence(test: Judged) -> list[Evidence]:
    return [first_part(judgement).evidence for judgement in test.judgements]


def head_scores(head: TrainedHead, evidence: Sequence[Evidence], features: Features) -> Tensor:
    return 1 - predict(head.model, [_input(kind, evidence, head, features) for kind in head.file.spec.inputs])[:, 0]


def _input(kind: HeadInput, evidence: Sequence[Evidence], head: TrainedHead, features: Features) -> Tensor:
    if kind in {"pixels", "picture_features"}:
        return torch.from_numpy(np.stack([getattr(item, kind) for item in evidence]))
    # The words are encoded again, since the bundle's text model may be older than the one that the head learnt from.
    samples = [Sample("", "", item.text.written, interpretation=item.interpretation) for item in evidence]
    return features.of(kind, samples, head.vocabulary)
