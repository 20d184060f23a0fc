"""Labelled posts, run through the served pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console
from rich.progress import track

from inference.arrays import Array
from inference.errors import BadPost, SetupError
from inference.running.results import ScoredPart
from moderation.batches import in_order
from moderation.judging.judgement import Judgement
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService
from training.datasets.labels import harmless_label
from training.datasets.layouts import Sample


def judge_all(service: ModerationService, posts: Sequence[Content], title: str) -> list[Judgement]:
    judged, outcomes = [], in_order(service.examine, map(ReceivedPost, posts))
    for number, outcome in enumerate(track(outcomes, f"Judging {title}", len(posts), console=Console(stderr=True)), 1):
        if isinstance(outcome, BadPost):
            raise SetupError(f"{title}, post {number}: {outcome.message}")
        if not all(picture.views for picture in outcome.pictures):
            raise SetupError(f"{title}, post {number}: the picture is too much work to judge")
        judged.append(outcome)
    return judged


def content_of(sample: Sample) -> Content:
    """A picture goes in alone: its words are read by our OCR, not taken from the data set."""
    return Content(pictures=(sample.image.read_bytes(),)) if sample.image else Content(sample.text)


def first_part(judgement: Judgement) -> ScoredPart:
    return judgement.text or judgement.pictures[0].views[0]


def reporting_rows(samples: Sequence[Sample], split: str | None = None) -> list[Sample]:
    """The split asked for, or else test, or else val, or else every row."""
    for name in [split] if split else ["test", "val"]:
        if rows := [sample for sample in samples if sample.split == name]:
            return rows
    if split:
        raise SetupError(f"The data set has no {split} rows")
    return list(samples)


@dataclass(frozen=True)
class Judged:
    name: str
    samples: Sequence[Sample]
    judgements: Sequence[Judgement]
    harmful: Array

    @classmethod
    def of(
        cls, service: ModerationService, name: str, samples: Sequence[Sample], benign: str | None = None
    ) -> "Judged":
        labels = {sample.label for sample in samples}
        harmless = harmless_label(labels, benign) if labels != {"1"} else None
        judgements = judge_all(service, [content_of(sample) for sample in samples], name)
        return cls(name, samples, judgements, np.array([sample.label != harmless for sample in samples]))

    def scores(self, name: str) -> Array:
        return np.array([judgement.scores.get(name, 0.0) for judgement in self.judgements])

    @property
    def actions(self) -> Array:
        return np.array([judgement.decision.action for judgement in self.judgements])
