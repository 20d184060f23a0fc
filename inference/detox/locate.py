"""Finds what to change in one part of a post: the abusive words, and the region behind each picture score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Array
from inference.budget import UNMETERED, Budget
from inference.detox.edits import Span
from inference.detox.heat import HeatMaps
from inference.detox.words import Passage, WordFinder
from inference.judge import Judge
from inference.judgement import Part
from inference.text.scores import WORDING_SCORES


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


class Locator:
    def __init__(self, judge: Judge, heat_maps: HeatMaps | None = None, budget: Budget = UNMETERED) -> None:
        self._judge, self._budget = judge, budget
        self.words = WordFinder(judge.models.text_scorer, budget=budget)
        self.heat_maps = heat_maps or HeatMaps(judge.runtime, judge.models.clip)

    def in_text(self, text: str, part: Part) -> Findings:
        with self._judge.stopwatch("locate"):
            fired = self._judge.policy.fired(part.scores) & set(WORDING_SCORES)
            # A policy that minds only insults, or only swearing, keeps the other.
            score = min(fired) if len(fired) == 1 else "abuse"
            finder = WordFinder(self._judge.models.text_scorer, score, self._budget)
            return Findings(text, finder.find(text) if fired else [], {})

    def in_view(self, view: Part) -> Findings:
        """Only a score that the policy sends to detox is located. One meant for review must not be blurred away."""
        words, heat = self.in_text(view.caption.text, view), {}
        with self._judge.stopwatch("locate"):
            for score in sorted(self._judge.policy.fired(view.scores, "detox")):
                if (direction := self.direction(score, view)) is not None:
                    self._budget.spend(self.heat_maps.cost)
                    heat[score] = self.heat_maps.of(view.evidence.pixels, direction)
        return Findings(words.text, words.passages, heat)

    def direction(self, score: str, view: Part) -> Array | None:
        if score in self._judge.categories:
            return self._judge.categories[score].direction(view.evidence.picture_features)
        return self._judge.models.heads[score].direction(view.evidence) if score in self._judge.models.heads else None
