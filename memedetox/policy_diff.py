"""What a policy would have decided about past verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from inference.errors import SetupError
from inference.pictures.pdq import Look
from inference.policy import UNREAD_CAPTION, Decision
from inference.rulebook import PictureFacts, Rulebook
from inference.text_files import open_text
from inference.validation import summarise
from streams.messages import Verdict

_EXAMPLES = 3
Change = tuple[str, str, str]
"""The old action, the new one, and the new one's rule."""


@dataclass
class Difference:
    compared: int = 0
    changes: Counter[Change] = field(default_factory=Counter)
    examples: dict[Change, list[str]] = field(default_factory=lambda: defaultdict(list))
    unknown_scores: set[str] = field(default_factory=set)
    """Scores that the policy's rules name, and that no verdict has."""


def read_verdicts(path: Path) -> Iterator[Verdict]:
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip() not in {"", "NULL"}:  # kcat prints a tombstone as either.
                    yield Verdict.model_validate_json(line)
            except ValidationError as error:
                raise SetupError(f"{path}, line {number}, is not a verdict: {summarise(error)}") from None


def compare(rulebook: Rulebook, verdicts: Iterable[Verdict]) -> Difference:
    difference, seen = Difference(unknown_scores={rule.score for rule in rulebook.policy.rules}), set()
    for verdict in verdicts:
        # With no source, an id alone does not tell two posts apart.
        identity = verdict.decision_id, None if verdict.source else verdict.decided_at
        if verdict.action == "error" or verdict.shadow or identity in seen:
            continue
        seen.add(identity)
        difference.compared += 1
        difference.unknown_scores -= verdict.scores.keys()
        if (decision := _decide(rulebook, verdict)).action != verdict.action:
            change = verdict.action, decision.action, decision.rule or ""
            difference.changes[change] += 1
            if difference.changes[change] <= _EXAMPLES:
                difference.examples[change].append(verdict.id or "")
    return difference


def _decide(rulebook: Rulebook, verdict: Verdict) -> Decision:
    pictures = [
        PictureFacts(
            media.scores,
            media.sha256,
            [Look(media.pdq, media.pdq_quality)],
            has_words=bool(media.text),
            unread=media.unread or verdict.rule == UNREAD_CAPTION,
            is_still=media.frames == 1,
        )
        for media in verdict.media
    ]
    text = verdict.scores if verdict.text_scores is None else verdict.text_scores
    return rulebook.for_post(verdict.metadata).decide(text, pictures)
