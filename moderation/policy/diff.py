"""What a policy would have decided about past verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path

from pydantic import ValidationError

from inference.budget import OVER_BUDGET
from inference.detectors.base import Finding
from inference.detectors.hash_lists import HashLists
from inference.errors import SetupError, summarise
from inference.languages.learnt import UNNAMED
from inference.parts import File
from inference.pictures.pdq import FrameHash
from moderation.policy import breaker
from moderation.policy.deciding import UNKNOWN_LANGUAGE, UNREAD_CAPTION, Decision
from moderation.policy.rulebook import Rulebook
from moderation.policy.whole_post import ALLOW_LIST, BLOCK_LIST, Facts, PictureFacts, decide
from moderation.posts.messages import Verdict
from moderation.text_files import dumped_lines

EXAMPLES = 3
Change = tuple[str, str, str]
"""The old action, the new one, and the new one's rule."""


@dataclass
class Difference:
    compared: int = 0
    changes: Counter[Change] = field(default_factory=Counter)
    examples: dict[Change, list[str]] = field(default_factory=lambda: defaultdict(list))
    unknown_scores: set[str] = field(default_factory=set)
    """Scores that the policy's rules name, and that no verdict has."""
    untried: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By a list's rule, the posts that may still match that list by a hash that no verdict holds."""


def read_verdicts(path: Path) -> Iterator[Verdict]:
    for number, line in dumped_lines(path):
        try:
            yield Verdict.model_validate_json(line)
        except ValidationError as error:
            raise SetupError(f"{path}, line {number}, is not a verdict: {summarise(error)}") from None


def compare(rulebook: Rulebook, verdicts: Iterable[Verdict]) -> Difference:
    difference, seen = Difference(unknown_scores={s for rule in rulebook.policy.rules for s in rule.scores}), set()
    for verdict in verdicts:
        # With no source, an id alone does not tell two posts apart.
        identity = verdict.decision_id, None if verdict.source else verdict.decided_at
        if verdict.action == "error" or verdict.shadow or verdict.decided_by == "reviewer" or identity in seen:
            continue
        seen.add(identity)
        difference.compared += 1
        difference.unknown_scores -= verdict.scores.keys()
        decision = decide_again(rulebook, verdict)
        if decision.action == verdict.action:
            continue
        if decision.rule != BLOCK_LIST and _may_still_be_listed(rulebook, verdict):
            if verdict.policy != rulebook.label and not (verdict.rule == BLOCK_LIST and _same_lists(rulebook, verdict)):
                difference.untried[verdict.rule or ""].append(verdict.id or "")
        else:
            change = verdict.action, decision.action, decision.rule or ""
            difference.changes[change] += 1
            if difference.changes[change] <= EXAMPLES:
                difference.examples[change].append(verdict.id or "")
    return difference


def _may_still_be_listed(rulebook: Rulebook, verdict: Verdict) -> bool:
    """A verdict has one hash of a picture. The match may have been of another frame, or a turned or trimmed copy."""
    if verdict.rule == ALLOW_LIST:
        is_known = all(rulebook.allowed.has_file(m.sha256) or rulebook.allowed.has_look([m.pdq]) for m in verdict.media)
        return rulebook.allowed.has_looks and not is_known
    return verdict.rule == BLOCK_LIST and rulebook.blocked.has_looks


def _same_lists(rulebook: Rulebook, verdict: Verdict) -> bool:
    return verdict.policy.partition("+")[2] == rulebook.label.partition("+")[2]


def decide_again(rulebook: Rulebook, verdict: Verdict) -> Decision:
    """Apply a policy to the scores in a verdict."""
    lists = HashLists(rulebook.blocked, rulebook.allowed)
    pictures = [
        PictureFacts(
            list(starmap(Finding, media.scores.items())),
            {each.score for each in lists.detect(File(media.sha256, [FrameHash(media.pdq, media.pdq_quality)]), ())},
            has_words=bool(media.text),
            unread=media.unread or verdict.rule == UNREAD_CAPTION,
            is_still=media.frames == 1,
        )
        for media in verdict.media
    ]
    text = verdict.scores if verdict.text_scores is None else verdict.text_scores
    language = verdict.language or (UNNAMED if verdict.rule == UNKNOWN_LANGUAGE else None)
    facts = Facts(list(starmap(Finding, text.items())), pictures, language, is_whole=verdict.rule != OVER_BUDGET)
    decision = decide(rulebook.policy.for_post(verdict.metadata), facts)
    is_automatic = decision.action in {"block", "detox"} and decision.rule != BLOCK_LIST
    if verdict.rule == breaker.RULE and rulebook.policy.breaker and is_automatic:
        return Decision("review", breaker.RULE)
    return decision
