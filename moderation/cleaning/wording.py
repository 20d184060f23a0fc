"""Chooses new wording for a text: several candidates, the closest that passes first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from inference.budget import REWRITTEN_TOKEN, Budget
from inference.detectors.models import Models
from inference.detox.dropping import dropped_or_masked, masked
from inference.detox.edits import TextEdit, apply, shifted
from inference.detox.guard import admitted_edits
from inference.detox.proofreader import Proofreader
from inference.detox.rewriters import Rewriter, with_brackets
from inference.detox.words import Passage, editable
from inference.languages.catalogue import ENGLISH
from inference.languages.language import Language
from inference.scores import ABUSE
from inference.timing import Stopwatch
from moderation.policy.rules import Policy

_TRIED = 2
_PROMPT_TOKENS = 6
# Well below any policy's threshold, so that a rewrite does not pass by a hair.
_HARMLESS = 0.35
# The likeness of a candidate to the sentence with its rude words hidden, as a cosine of the text model's features.
_LEAST_LIKENESS = 0.5
# How much likeness a candidate must gain to overtake one that the language model preferred.
_RANK_COST = 0.1
_MOST_STRAIN = 5.0
_STRAIN_COST = 0.03

_Edits = list[TextEdit]


@dataclass(frozen=True)
class WordingChooser:
    _models: Models
    _policy: Policy
    _rewriter: Rewriter
    _proofreader: Proofreader | None
    """An earlier release's bundle has none."""
    _stopwatch: Stopwatch
    _budget: Budget

    def options(self, passages: Sequence[Passage]) -> list[_Edits]:
        """Ways to edit the text that holds the passages, best first. There are none if any passage has none."""
        ranked = [[shifted(edits, passage.start) for edits in self._ways(passage)] for passage in passages]
        depth = max(map(len, ranked), default=1) if all(ranked) else 0
        return [[edit for each in ranked for edit in each[min(rank, len(each) - 1)]] for rank in range(depth)]

    def _ways(self, passage: Passage) -> list[_Edits]:
        """Rewrites, then dropping what can be dropped, then masking."""
        plain = [dropped_or_masked(passage)] if self._proofreader else []
        ways: dict[str, _Edits] = {}
        for each in (*(self._rewrites(passage) if passage.may_rewrite else ()), *plain, masked(passage)):
            ways.setdefault(apply(passage.text, each), each)
        may_mask = self._policy.masking == "allow"
        return [each for each in ways.values() if may_mask or all(edit.method != "mask" for edit in each)]

    def _rewrites(self, passage: Passage) -> list[_Edits]:
        language = editable(passage.text).treated_as
        candidates = {apply(passage.text, edits): edits for edits in self._proposed(passage, language)}
        if not candidates:
            return []
        hidden = apply(passage.text, masked(passage))
        fallback, *judged = self._models.texts([hidden, *candidates], self._budget)
        # A sharp sentence keeps some of its score whatever replaces the insult, and masking would do no better.
        bound = max(_HARMLESS, fallback.scores[ABUSE.name] + 0.15)
        passing = [
            (likeness - _RANK_COST * rank, edits)
            for rank, (part, edits) in enumerate(zip(judged, candidates.values(), strict=True))
            if part.scores[ABUSE.name] < bound
            and not self._policy.fired(part.scores)
            and part.evidence.text.normalised.words
            and (likeness := float(part.evidence.text.features @ fallback.evidence.text.features)) >= _LEAST_LIKENESS
        ]
        if self._proofreader and language is ENGLISH:
            with self._stopwatch("rewrite"):
                strains = self._proofreader.strains(passage.text, [edits for _, edits in passing], self._budget)
            passing = [
                (merit - _STRAIN_COST * max(strain, 0), edits)
                for (merit, edits), strain in zip(passing, strains, strict=True)
                if strain <= _MOST_STRAIN
            ]
        return [edits for _, edits in sorted(passing, reverse=True)[:_TRIED]]

    def _proposed(self, passage: Passage, language: Language) -> Iterator[_Edits]:
        self._budget.spend(REWRITTEN_TOKEN * (_PROMPT_TOKENS + self._models.text_scorer.count(passage.text)))
        with self._stopwatch("rewrite"):
            proposals = self._rewriter.propose(with_brackets(passage), language)
        return (edits for proposal in proposals if (edits := admitted_edits(passage, proposal)))
