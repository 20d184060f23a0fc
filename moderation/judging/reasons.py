"""Says why a post got its action: which rule, on which score, in which part, and for which words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from inference.detectors.results import ScoredPart
from inference.detox.edits import Span
from inference.scores import THREAT, WORD_SCORES, highest
from moderation.judging.judgement import Judgement
from moderation.policy.rulebook import Rulebook
from moderation.policy.rules import Threshold
from moderation.posts.messages import Reason

FindWords = Callable[[str, str], Sequence[Span]]
"""Given a text and a score, finds the words that raise it."""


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
    """For the rule that decided, and for `at-risk` whenever it matches."""
    parts, decision = list(_parts(judgement, text, rulebook)), judgement.decision
    at_risk = rulebook.policy.at_risk(highest(part.scores for part in parts)) if decision.action != "allow" else None
    reasons = []
    for each in dict.fromkeys([decision, at_risk]):
        if each and each.rule:
            reasons += [_reason(each.rule, threshold, parts, find) for threshold in each.thresholds] or [
                Reason(rule=each.rule, media=rulebook.picture_behind(each, [p.facts for p in judgement.pictures]))
            ]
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


def _reason(rule: str, threshold: Threshold, parts: Sequence[_Part], find: FindWords | None) -> Reason:
    score = threshold.score
    if all(part.scores.get(score, -1) < threshold.at_least for part in parts):
        score = THREAT.name  # An older policy's rules for `abuse` also apply to threats.
    worst = max(parts, key=lambda part: part.scores.get(score, -1))
    spans = find(worst.text, score) if find and score in WORD_SCORES else worst.scored.listed.get(score, ())
    return Reason(
        rule=rule,
        score=score,
        value=worst.scores.get(score),
        threshold=threshold.at_least,
        media=worst.media,
        spans=[(worst.start + start, worst.start + end) for start, end in spans],
    )
