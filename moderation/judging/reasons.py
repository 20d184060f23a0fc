"""Says why a post got its action: which rule, on which score, in which part, and for which words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from inference.detectors.results import ScoredPart
from inference.detox.edits import Span
from inference.scores import WORD_SCORES
from moderation.judging.judgement import Judgement
from moderation.policy.deciding import Match
from moderation.policy.rulebook import Rulebook
from moderation.posts.messages import Reason

FindWords = Callable[[str, str], Sequence[Span]]
"""Given a text and a score, finds the words that raise it."""
_MOST_SPANS = 10_000
"""A long text may be nothing but listed words, and its verdict must fit in a Kafka message."""


@dataclass(frozen=True)
class _Part:
    media: int | None
    scored: ScoredPart
    scores: Mapping[str, float]
    """Those that count."""
    text: str
    start: int = 0
    """Where `text` begins in the verdict's text for the picture."""


def reasons_for(judgement: Judgement, text: str | None, rulebook: Rulebook, find: FindWords | None) -> list[Reason]:
    """Give a reason for each thing that the decision says matched, with the part and the words that it lies in."""
    parts, decision = list(_parts(judgement, text, rulebook)), judgement.decision
    if not decision.rule:
        return []
    reasons = [_reason(decision.rule, match, parts, find) for match in decision.matches]
    reasons = reasons or [Reason(rule=decision.rule, media=decision.media)]
    if (risk := decision.at_risk) and risk.rule and risk.rule != decision.rule:
        reasons += [_reason(risk.rule, match, parts, find) for match in risk.matches]
    return reasons


def _parts(judgement: Judgement, text: str | None, rulebook: Rulebook) -> Iterator[_Part]:
    if judgement.text:
        yield _Part(None, judgement.text, judgement.text.scores, text or "")
    for index, picture in enumerate(judgement.pictures):
        is_allowed = judgement.decision.action == "allow"  # Then no score was excused to get there.
        counted, captions = picture.scores if is_allowed else rulebook.counted(picture.facts), picture.text
        for view in picture.views:
            scores = {name: value for name, value in view.scores.items() if name in counted}
            yield _Part(index, view, scores, view.caption.text, captions.find(view.caption.text))


def _reason(rule: str, match: Match, parts: Sequence[_Part], find: FindWords | None) -> Reason:
    score = match.score
    worst = max(parts, key=lambda part: part.scores.get(score, -1))
    spans = find(worst.text, score) if find and score in WORD_SCORES else worst.scored.listed.get(score, ())
    return Reason(
        rule=rule,
        score=score,
        value=match.value,
        threshold=match.at_least,
        media=worst.media,
        spans=[(worst.start + start, worst.start + end) for start, end in spans[:_MOST_SPANS]],
    )
