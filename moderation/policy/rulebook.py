"""A policy with its block and allow lists. It turns scores and hashes into an action, and needs no model."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from inference.errors import SetupError
from inference.interpret.opinion import Escalation
from inference.pictures.pdq import FrameHash
from inference.scores import HARM, PROMPTS, UNEDITABLE_SCORES, highest
from inference.text.lists.lexicon import Lexicon
from moderation.policy.deciding import UNREAD_CAPTION, Decision, Scores, at_risk
from moderation.policy.hash_lists import HashList
from moderation.policy.rules import Policy
from moderation.policy.word_lists import lexicon_of, read_word_files
from moderation.text_files import ListContents

BLOCK_LIST, ALLOW_LIST = "block-list", "allow-list"


@dataclass(frozen=True)
class PictureFacts:
    scores: Scores
    sha256: str
    hashes: Sequence[FrameHash]
    """The PDQ hashes of the judged frames."""
    has_words: bool
    unread: bool
    is_still: bool


@dataclass(frozen=True)
class Rulebook:
    policy: Policy
    label: str
    """The name of the policy and its lists in verdicts."""
    blocked: HashList
    allowed: HashList
    lexicon: Lexicon
    contents: Mapping[Path, ListContents]
    """What each list's file held when it was read."""

    @classmethod
    def of(cls, policy: Policy) -> "Rulebook":
        blocked, allowed = HashList(policy.list_files("block")), HashList(policy.list_files("allow"))
        word_files = read_word_files(policy)
        lexicon = lexicon_of(policy, word_files)
        digests = blocked.digest + allowed.digest + lexicon.digest * any(each.file for each in policy.words.values())
        listed = f"+{hashlib.sha256(digests.encode()).hexdigest()[:8]}" if policy.files else ""
        contents = blocked.contents | allowed.contents | {path: each.contents for path, each in word_files.items()}
        return cls(policy, policy.label + listed, blocked, allowed, lexicon, contents)

    def require_no_list_lost(self, earlier: "Rulebook") -> None:
        """Raise `SetupError` if a file that had entries has lost them, as after a failed download."""
        for path, contents in self.contents.items():
            before = earlier.contents.get(path)
            if contents in {"nothing", "error"} and before in {"entries", "error"} and contents != before:
                raise SetupError(
                    f"{path} had entries, and is now empty or holds only an error message. "
                    "If that is meant, leave a comment in it, such as `# Emptied`"
                )

    def for_post(self, metadata: Mapping[str, Any]) -> "Rulebook":
        policy = self.policy.for_post(metadata)
        return self if policy is self.policy else replace(self, policy=policy)

    def for_cleaning(self, scores: Scores) -> "Rulebook":
        return replace(self, policy=self.policy.for_cleaning(scores))

    def decide(self, text: Scores, pictures: Sequence[PictureFacts], language: str | None = None) -> Decision:
        """Decide on a whole post, which is as bad as its worst part."""
        decision = self.policy.for_language(self._by_content(text, pictures), language)
        decision = replace(decision, media=self._picture_behind(decision, pictures))
        if decision.action == "allow":
            return decision
        return replace(decision, at_risk=at_risk(self.policy.rules, highest([text, *map(self.counted, pictures)])))

    def _by_content(self, text: Scores, pictures: Sequence[PictureFacts]) -> Decision:
        if any(map(self._is_blocked, pictures)):
            return Decision("block", BLOCK_LIST)
        decision = self._by_rules(text, pictures)
        if decision.action == "allow":
            return decision
        excused = self._by_rules(text, [self.excused(each) for each in pictures if not self._is_listed(each)])
        return Decision("allow", ALLOW_LIST) if excused.action == "allow" else excused

    def escalation(
        self, decision: Decision, text: Scores, pictures: Sequence[PictureFacts], post: str
    ) -> Escalation | None:
        """Say whether a second opinion is wanted. The sample is drawn by `post`, so a redelivery agrees."""
        # An allow-listed picture with no words leaves the interpreter nothing to read.
        pictured = {
            index: scores
            for index, each in enumerate(pictures)
            if (scores := self.counted(each)) and (each.has_words or each.unread or scores == each.scores)
        }
        if not pictured or decision.action == "block":
            return None
        uncertain = self.policy.uncertain
        unsure = uncertain.in_band(highest([text, *pictured.values()]))
        lot = int.from_bytes(hashlib.sha256(post.encode()).digest()[:6]) / 2**48
        if not unsure and not (decision.action == "allow" and lot < uncertain.allowed_share):
            return None
        media = max(pictured, key=lambda index: pictured[index].get(unsure or HARM.name, 0.0))
        return Escalation("band" if unsure else "sample", media)

    def counted(self, picture: PictureFacts) -> Scores:
        """The picture's scores that the allow list does not excuse."""
        return {} if self._is_listed(picture) else self.excused(picture).scores

    def _picture_behind(self, decision: Decision, pictures: Sequence[PictureFacts]) -> int | None:
        """The first picture that is the cause, for a rule that names no score."""
        causes: dict[str | None, Callable[[PictureFacts], bool]] = {
            BLOCK_LIST: self._is_blocked,
            ALLOW_LIST: lambda picture: self.counted(picture) != picture.scores,
            UNREAD_CAPTION: lambda picture: picture.unread and not self._is_listed(picture),
        }
        is_cause = causes.get(decision.rule)
        return next((index for index, each in enumerate(pictures) if is_cause and is_cause(each)), None)

    def _is_blocked(self, picture: PictureFacts) -> bool:
        hashes = dict.fromkeys(each for frame in picture.hashes for each in frame.to_look_up)
        return self.blocked.has_file(picture.sha256) or self.blocked.has_look(hashes)

    def _is_listed(self, picture: PictureFacts) -> bool:
        return self.allowed.has_file(picture.sha256)

    def _by_rules(self, text: Scores, pictures: Sequence[PictureFacts]) -> Decision:
        scores = highest([text, *(each.scores for each in pictures)])
        return self.policy.decide(scores, unread=any(each.unread for each in pictures))

    def excused(self, picture: PictureFacts) -> PictureFacts:
        """Drop the scores that a likeness to an allow-listed picture excuses.

        Memes on one template look alike, so a likeness excuses no score that words have a part in. Nor does it
        excuse what no edit can mend: a small hate symbol hardly moves the hash.
        """
        if not (
            picture.is_still and self.allowed.has_look(each for frame in picture.hashes for each in frame.as_shown)
        ):
            return picture
        shown: Collection[str] = {*PROMPTS, *(f"custom.{name}" for name in self.policy.categories)}
        excused = set(shown if picture.has_words or picture.unread else picture.scores) - UNEDITABLE_SCORES
        return replace(picture, scores={name: score for name, score in picture.scores.items() if name not in excused})
