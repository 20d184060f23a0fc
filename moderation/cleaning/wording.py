"""Chooses new wording for a text: several candidates, the closest that passes first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from inference.budget import REWRITTEN_TOKEN, Budget
from inference.detectors.models import Models
from inference.detox.edits import TextEdit, apply, masks, shifted
from inference.detox.guard import admitted_edits
from inference.detox.rewriters import Rewriter, with_brackets
from inference.detox.words import Passage
from inference.scores import ABUSE
from inference.text.normalise import normalise
from inference.timing import Stopwatch
from moderation.policy.rules import Policy

_TRIED = 2
_PROMPT_TOKENS = 6
# How much likeness in meaning a candidate must gain to overtake one that the language model preferred.
_RANK_COST = 0.1
# Well below any policy's threshold, so that a rewrite does not pass by a hair.
_HARMLESS = 0.35


@dataclass(frozen=True)
class WordingChooser:
    _models: Models
    _policy: Policy
    _rewriter: Rewriter
    _stopwatch: Stopwatch
    _budget: Budget

    def options(self, passages: Sequence[Passage]) -> list[list[TextEdit]]:
        """Ways to edit the text that holds the passages, best first. The last masks the marked words."""
        ranked = [[shifted(edits, p.start) for edits in [*self._ranked(p), masks(p.marked)]] for p in passages]
        depth = max(map(len, ranked), default=1)
        return [[edit for each in ranked for edit in each[min(rank, len(each) - 1)]] for rank in range(depth)]

    def _ranked(self, passage: Passage) -> list[list[TextEdit]]:
        candidates = {apply(passage.text, edits): edits for edits in self._candidates(passage)}
        masked = apply(passage.text, masks(passage.marked))
        original, fallback, *judged = self._models.texts([passage.text, masked, *candidates], self._budget)
        # A sharp sentence keeps some of its score whatever replaces the insult, and masking would do no better.
        bound = max(_HARMLESS, fallback.scores[ABUSE.name] + 0.15)
        passing = [
            (float(part.evidence.text.features @ original.evidence.text.features) - _RANK_COST * rank, edits)
            for rank, (part, edits) in enumerate(zip(judged, candidates.values(), strict=True))
            if part.scores[ABUSE.name] < bound
            and not self._policy.fired(part.scores)
            and part.evidence.text.normalised.words
        ]
        return [edits for _, edits in sorted(passing, reverse=True)[:_TRIED]]

    def _candidates(self, passage: Passage) -> Iterator[list[TextEdit]]:
        self._budget.spend(REWRITTEN_TOKEN * (_PROMPT_TOKENS + self._models.text_scorer.count(passage.text)))
        with self._stopwatch("rewrite"):
            proposals = self._rewriter.propose(with_brackets(passage), normalise(passage.text).treated_as)
        return (edits for proposal in proposals if (edits := admitted_edits(passage, proposal)))
