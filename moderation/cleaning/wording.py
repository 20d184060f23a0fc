"""Chooses new wording for a text: several candidates, the closest that passes first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from inference import budget
from inference.budget import REWRITTEN_TOKEN
from inference.detox.dropping import dropped_or_masked, masked
from inference.detox.edits import TextEdit, apply, shifted
from inference.detox.guard import admitted_edits
from inference.detox.proofreader import Proofreader
from inference.detox.rewriters import Rewriter, with_brackets
from inference.detox.words import MarkedSentence, editable
from inference.languages.catalogue import ENGLISH
from inference.languages.language import Language
from inference.scores import ABUSE
from inference.text.normalise import normalise
from moderation.judging.judge import Judge

_TRIED = 2
_PROMPT_TOKENS = 6
# Well below any policy's threshold, so that a rewrite does not pass by a hair.
_HARMLESS = 0.35
# The likeness of a candidate to the sentence with its rude words hidden, as a cosine of the text model's features.
_LEAST_LIKENESS = 0.5
# How much likeness a candidate must gain to overtake one that the language model preferred.
_RANK_COST = 0.1
_MOST_AWKWARDNESS = 5.0
_AWKWARDNESS_COST = 0.03

_Edits = list[TextEdit]


@dataclass(frozen=True)
class WordingChooser:
    _judge: Judge
    _rewriter: Rewriter
    _proofreader: Proofreader

    def options(self, sentences: Sequence[MarkedSentence]) -> list[_Edits]:
        """Ways to edit the text that holds the sentences, best first. There are none if any sentence has none."""
        ranked = [[shifted(edits, sentence.start) for edits in self._ways(sentence)] for sentence in sentences]
        depth = max(map(len, ranked), default=1) if all(ranked) else 0
        return [[edit for each in ranked for edit in each[min(rank, len(each) - 1)]] for rank in range(depth)]

    def _ways(self, sentence: MarkedSentence) -> list[_Edits]:
        """Rewrites, then dropping what can be dropped, then masking."""
        ways: dict[str, _Edits] = {}
        rewrites = self._rewrites(sentence) if sentence.may_rewrite else []
        for each in (*rewrites, dropped_or_masked(sentence), masked(sentence)):
            ways.setdefault(apply(sentence.text, each), each)
        may_mask = self._judge.policy.masking == "allow"
        return [each for each in ways.values() if may_mask or all(edit.method != "mask" for edit in each)]

    def _rewrites(self, sentence: MarkedSentence) -> list[_Edits]:
        language = editable(sentence.text).treated_as
        candidates = {apply(sentence.text, edits): edits for edits in self._proposed(sentence, language)}
        if not candidates:
            return []
        hidden = apply(sentence.text, masked(sentence))
        fallback, *judged = self._judge.texts([hidden, *candidates])
        without, *encoded = self._judge.runner.encode([hidden, *candidates])
        # A sharp sentence keeps some of its score whatever replaces the insult, and masking would do no better.
        bound = max(_HARMLESS, fallback.scores[ABUSE.name] + 0.15)
        passing = [
            (likeness - _RANK_COST * rank, edits)
            for rank, (part, encoding, edits) in enumerate(zip(judged, encoded, candidates.values(), strict=True))
            if part.scores[ABUSE.name] < bound
            and not self._judge.policy.fired(part.scores)
            and normalise(part.part.text).words
            and (likeness := float(encoding.features @ without.features)) >= _LEAST_LIKENESS
        ]
        if language is ENGLISH:
            awkward = self._proofreader.awkwardness(sentence.text, [edits for _, edits in passing])
            passing = [
                (merit - _AWKWARDNESS_COST * max(awkwardness, 0), edits)
                for (merit, edits), awkwardness in zip(passing, awkward, strict=True)
                if awkwardness <= _MOST_AWKWARDNESS
            ]
        return [edits for _, edits in sorted(passing, reverse=True)[:_TRIED]]

    def _proposed(self, sentence: MarkedSentence, language: Language) -> Iterator[_Edits]:
        models = self._judge.runner.models
        budget.spend(REWRITTEN_TOKEN * (_PROMPT_TOKENS + models.text.count(sentence.text)))
        with models.runtime.stopwatch("rewrite"):
            proposals = self._rewriter.propose(with_brackets(sentence), language)
        return (edits for proposal in proposals if (edits := admitted_edits(sentence, proposal)))
