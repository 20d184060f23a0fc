"""Finds what lies behind a score: the words of a text, or the region of a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Array
from inference.budget import Budget
from inference.detectors.categories import Categories
from inference.detectors.heads import Head
from inference.detectors.results import ScoredPart
from inference.detectors.text_scorer import TextScorer
from inference.detox.edits import Span
from inference.detox.heat import HeatMaps
from inference.detox.words import Passage, WordFinder, with_listed
from inference.scores import THREAT, WORDING_SCORES
from inference.timing import Stopwatch
from moderation.policy.rules import Policy


@dataclass(frozen=True)
class Findings:
    text: str
    passages: Sequence[Passage]
    heat: Mapping[str, Array]

    @property
    def marked(self) -> list[Span]:
        return [span for passage in self.passages for span in passage.spans]

    @property
    def combined_heat(self) -> Array | None:
        return np.max(list(self.heat.values()), axis=0) if self.heat else None


@dataclass(frozen=True)
class Locator:
    """Its methods raise `OverBudget` once they have spent the budget."""

    _policy: Policy
    _scorer: TextScorer
    _heat_maps: HeatMaps
    _heads: Mapping[str, Head]
    _categories: Categories
    _stopwatch: Stopwatch
    _budget: Budget

    def in_text(self, text: str, part: ScoredPart) -> Findings:
        """Find the words to edit. A policy that minds only insults, or only swearing, keeps the other."""
        with self._stopwatch("locate"):
            rude = sorted(self._policy.fired(part.scores) & set(WORDING_SCORES))
            # Text model 1 has no scores by which to tell a rude word from a violent one.
            finder = WordFinder(self._scorer, rude, self._budget, only_rude=THREAT.name in part.scores)
            # A word that is listed for review must not be edited away.
            to_remove = self._policy.fired(part.scores, "detox")
            listed = [span for name, spans in part.listed.items() if name in to_remove for span in spans]
            return Findings(text, with_listed(text, finder.find(text) if rude else [], listed), {})

    def in_view(self, view: ScoredPart) -> Findings:
        """Only a score that the policy sends to detox is located. One meant for review must not be blurred away."""
        words = self.in_text(view.caption.text_by_block, view)
        with self._stopwatch("locate"):
            return Findings(
                view.caption.text, words.passages, self.regions(view, *self._policy.fired(view.scores, "detox"))
            )

    def words(self, text: str, *scores: str) -> list[Passage]:
        """Find the words that raise any of these scores."""
        return WordFinder(self._scorer, scores, self._budget).find(text)

    def regions(self, view: ScoredPart, *scores: str) -> dict[str, Array]:
        """Make a heat map for each of these scores that depends on the picture."""
        heat = {}
        for score in sorted(scores):
            if (direction := self._direction(score, view)) is not None:
                self._budget.spend(self._heat_maps.cost)
                heat[score] = self._heat_maps.of(view.evidence.pixels, direction)
        return heat

    def _direction(self, score: str, view: ScoredPart) -> Array | None:
        if score in self._categories:
            return self._categories[score].direction(view.evidence.picture_features)
        return self._heads[score].direction(view.evidence) if score in self._heads else None
