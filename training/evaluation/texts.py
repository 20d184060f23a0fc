"""Texts of the public sets, with what the served pipeline made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Array
from moderation.posts.reading import Content
from moderation.service import ModerationService
from training.corpus import Row
from training.evaluation.judged import judge_all
from training.evaluation.metrics import estimate
from training.evaluation.results import Figures


@dataclass(frozen=True)
class Texts:
    """Rows, with the scores and the action that each got."""

    rows: Sequence[Row]
    scores: Sequence[dict[str, float]]
    actions: Array

    @classmethod
    def of(cls, service: ModerationService, name: str, rows: Sequence[Row]) -> "Texts":
        judged = judge_all(service, [Content(row.get("text") or row["toxic"]) for row in rows], name)
        return cls(rows, [dict(each.scores) for each in judged], np.array([each.decision.action for each in judged]))

    def column(self, name: str) -> Array:
        return np.array([row.get(name) for row in self.rows])

    def highest(self, *names: str) -> Array:
        return np.array([max(scores.get(name, 0.0) for name in names) for scores in self.scores])

    @property
    def stopped(self) -> Array:
        return np.asarray(self.actions != "allow")

    @property
    def held(self) -> Array:
        """Reviewed or blocked, and so never published as cleaned."""
        return np.isin(self.actions, ["review", "block"])

    def by_language(self, measure: Callable[..., float], *columns: Array) -> Figures:
        return by_language(self.column("language"), measure, *columns)


def by_language(languages: Array, measure: Callable[..., float], *columns: Array) -> Figures:
    return {
        str(language): estimate(measure, *(column[languages == language] for column in columns))
        for language in np.unique(languages)
    }
