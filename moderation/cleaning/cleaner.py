"""Cleans a post: locate, edit, judge the final bytes, try harder, and in the end withhold."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from inference import limits
from inference.budget import Budget, OverBudget
from inference.detectors.categories import Categories
from inference.detectors.models import Models
from inference.detectors.results import ScoredPart
from inference.detox.edits import TextEdit, apply, shifted
from inference.detox.words import MOST_PASSAGES, Passage
from inference.errors import BadPost, DependencyDown, SetupError
from inference.lettering.style import CannotSet
from inference.ocr.lines import Box
from inference.pictures.decode import Picture
from inference.pictures.encode import encode, encoding_cost
from inference.pictures.viewing import weight
from inference.scores import HATE, LIKELY, MESSAGE_SCORES, SYMBOL_SCORES, THREAT, WORD_SCORES
from inference.text.lists.lexicon import PREFIX
from inference.text.normalise import normalise
from inference.timing import Stopwatch
from moderation.cleaning.locate import Findings, Locator
from moderation.cleaning.outcome import Cleaning, Edit
from moderation.cleaning.retouch import FramePlan, Retouch, ViewPlan
from moderation.cleaning.wording import WordingChooser
from moderation.judging.judge import Judge
from moderation.judging.judgement import Judgement, PictureJudgement
from moderation.policy.rulebook import BLOCK_LIST, Rulebook
from moderation.posts.messages import WithheldReason

MOST_FRAMES = 48
_MOST_ANIMATION_PIXELS = 50_000_000
# Retouching holds several copies of a frame at its full size.
_WEIGHT = 2

log = logging.getLogger("moderation")

_Options = Callable[[tuple[Passage, ...]], list[list[TextEdit]]]


class _WithheldError(Exception):
    def __init__(self, reason: WithheldReason) -> None:
        self.reason = reason


@dataclass(frozen=True)
class Cleaner:
    """The service makes one for each post. `budget` is what judging the post has left."""

    _judge: Judge
    _rulebook: Rulebook
    _locator: Locator
    _wording: WordingChooser
    _models: Models
    _categories: Categories
    _stopwatch: Stopwatch
    _budget: Budget

    def clean(self, text: str | None, before: Judgement) -> Cleaning:
        """Any failure withholds the post. Only `SetupError` is raised."""
        cleaning, reason = Cleaning(text=text), None
        try:
            self._clean(text, before, cleaning)
        except _WithheldError as withheld:
            reason = withheld.reason
        except CannotSet:
            reason = "unsupported"
        except DependencyDown:
            reason = "dependency_unavailable"
        except OverBudget:
            reason = "too_large"
        except BadPost as error:
            reason = "too_large" if error.code == "image_too_large" else "unsupported"
        except SetupError:
            raise
        except Exception:
            log.error("cleaning_failed", exc_info=True)
            reason = "unsupported"
        return Cleaning(reason, findings=cleaning.findings) if reason else cleaning

    def _clean(self, text: str | None, before: Judgement, cleaning: Cleaning) -> None:
        # An animation repeats its caption, and must get the same new words in every frame.
        options = cache(self._wording.options)
        self._refuse_to_launder([before.text] if before.text else [])
        if before.decision.rule == BLOCK_LIST:  # Listed since it was flagged. An edit would only disguise it.
            raise _WithheldError("still_harmful")
        unlisted = [each for each in before.pictures if not self._is_listed(each)]
        self._refuse_to_launder([view for each in unlisted for view in self._counted(each)])
        if self._budget.is_overdrawn:
            raise OverBudget
        part = self._clean_text(text, before.text, options, cleaning) if text and before.text else None
        pictures = []
        for index, each in enumerate(before.pictures):
            pictures.append(self._clean_picture(index, each, options, cleaning))
            if sum(len(done.picture.data) for done in pictures) > limits.POST_BYTES:
                raise _WithheldError("too_large")
        if part and cleaning.text and cleaning.edits:
            pictures = [self._judge.beside(cleaning.text, part, each, self._budget) for each in pictures]
            if self._budget.is_overdrawn:
                raise OverBudget
        cleaning.after = replace(self._judge.conclude(part, pictures), cost=self._budget.spent)
        if cleaning.after.decision.action != "allow":
            raise _WithheldError("still_harmful")

    def _refuse_to_launder(self, parts: Sequence[ScoredPart]) -> None:
        """Another word or another group's name would lower the score of a harmful message, and leave it harmful."""
        for part in parts:
            policy = self._rulebook.policy
            if _has_harmful_message(part) or policy.fired(part.scores, "block"):
                raise _WithheldError("still_harmful")
            if policy.fired(part.scores) & SYMBOL_SCORES.keys() or _reaches(part, SYMBOL_SCORES):
                raise _WithheldError("still_harmful")
            if part.caption.unread:
                raise _WithheldError("unsupported")

    def _is_listed(self, judged: PictureJudgement) -> bool:
        return self._rulebook.allowed.has_file(judged.picture.sha256)

    def _counted(self, judged: PictureJudgement) -> list[ScoredPart]:
        """Give the picture's views, with 0 for each score that a likeness to an allow-listed picture excuses."""
        counts = self._rulebook.excused(judged.facts).scores
        return [
            replace(view, scores={name: score if name in counts else 0.0 for name, score in view.scores.items()})
            for view in judged.views
        ]

    def _passes(self, part: ScoredPart) -> bool:
        return self._rulebook.policy.decide(part.scores, unread=part.caption.unread).action == "allow"

    def _wordings(self, findings: Findings, options: _Options) -> list[list[TextEdit]]:
        if len(findings.passages) > MOST_PASSAGES:
            raise _WithheldError("too_large")
        if not (wordings := options(tuple(findings.passages))):
            raise _WithheldError("still_harmful")
        return wordings

    def _clean_text(self, text: str, part: ScoredPart, options: _Options, cleaning: Cleaning) -> ScoredPart:
        if self._passes(part):
            return part
        findings = cleaning.findings[None] = self._locator.in_text(text, part)
        for edits in self._wordings(findings, options):
            cleaning.text = apply(text, edits)
            (judged,) = self._models.texts([cleaning.text], self._budget)
            # Rudeness can drown a threat, which shows once the post is polite.
            self._refuse_to_launder([judged])
            if self._passes(judged) and judged.evidence.text.normalised.words:
                cleaning.edits += [Edit(None, edit) for edit in edits]
                return judged
        raise _WithheldError("still_harmful")

    def _clean_picture(
        self, index: int, before: PictureJudgement, options: _Options, cleaning: Cleaning
    ) -> PictureJudgement:
        picture, listed = before.picture, before.text
        if self._is_listed(before):
            bare = picture.stripped() or self._encoded_again(picture)
            return replace(before, picture=bare, listed_as=picture.sha256)
        if picture.frame_count > 1:
            _check_animation(picture)
            before = self._judge.judge_every_frame(picture, self._budget)
            self._refuse_to_launder(before.views)
        views = self._counted(before)
        if all(map(self._passes, views)) and (same := picture.stripped()):
            return replace(before, picture=same)
        if picture.header.profiles:  # An edit can suit only one colouring, so a browser's is put into the pixels.
            picture = self._encoded_again(picture)
            views = self._counted(self._judge.judge_every_frame(picture, self._budget))
            self._refuse_to_launder(views)
        frames = [
            FramePlan([self._plan(view, options) for view in own]) for _, own in groupby(views, lambda view: view.frame)
        ]
        found = [plan.findings for frame in frames for plan in frame.plans]
        cleaning.findings[index] = max(found, key=lambda findings: len(findings.passages) + len(findings.heat))
        after, boxes = self._retouch_until_clean(picture, frames)
        cleaning.blur_width = max(cleaning.blur_width, *(frame.width for frame in frames))
        # Spans count in the verdict's text, which lists the captions of the sampled frames.
        rewrites = (
            shifted(plan.edits(frame.attempt), listed.index(plan.findings.text))
            for frame in frames
            for plan in frame.plans
            if plan.findings.text in listed
        )
        changes: list[TextEdit | Box] = [*boxes, *(edit for edits in rewrites for edit in edits)]
        cleaning.edits += [Edit(index, change) for change in dict.fromkeys(changes)]
        return after

    def _plan(self, view: ScoredPart, options: _Options) -> ViewPlan:
        findings = self._locator.in_view(view)
        return ViewPlan(view, findings, self._wordings(findings, options))

    def _encoded_again(self, picture: Picture) -> Picture:
        return self._rendered(picture, [FramePlan([])] * picture.frame_count)[0]

    def _rendered(self, like: Picture, plans: Sequence[FramePlan]) -> tuple[Picture, list[Box]]:
        """Frames at their full size exist only in here, where nothing is waited for."""
        if like.frame_count > 1:
            _check_animation(like)
        self._budget.spend(encoding_cost(like))
        pixels = max(weight(like), _WEIGHT * sum(map(math.prod, like.header.sizes)))
        with self._models.limiter.admitting(pixels), self._stopwatch("redraw"):
            rendered = [
                Retouch(frame, plan.plans, plan.attempt, plan.width, self._budget).render(self._categories)
                for frame, plan in zip(like.frames(), plans, strict=True)
            ]
            if len({frame.size for frame, _ in rendered}) > 1:  # No format that browsers show has pages.
                raise _WithheldError("unsupported")
            return encode([frame for frame, _ in rendered], like), [box for _, boxes in rendered for box in boxes]

    def _retouch_until_clean(self, like: Picture, frames: Sequence[FramePlan]) -> tuple[PictureJudgement, list[Box]]:
        while True:
            picture, boxes = self._rendered(like, frames)
            after = self._judge.judge_every_frame(picture, self._budget)
            fired = self._rulebook.policy.fired(self._rulebook.excused(after.facts).scores)
            in_picture = {name for name in fired if name not in WORD_SCORES and not name.startswith(PREFIX)}
            words = bool(fired - in_picture) or any(view.caption.unread for view in after.views)
            words = words or _old_words_show(frames, after) or not all(each.reads_back(after.text) for each in frames)
            if not (fired or words):
                self._refuse_to_launder(self._counted(after))
                return after, boxes
            steps = [frame.escalate(words=words, picture=bool(in_picture)) for frame in frames]
            if not any(steps):
                raise _WithheldError("still_harmful")


def _has_harmful_message(part: ScoredPart) -> bool:
    if THREAT.name not in part.scores:  # Text model 1, whose scores the stricter thresholds were not chosen for.
        return part.scores[HATE.name] >= LIKELY
    return _reaches(part, MESSAGE_SCORES)


def _reaches(part: ScoredPart, thresholds: Mapping[str, float]) -> bool:
    return any(part.scores.get(name, 0.0) >= threshold for name, threshold in thresholds.items())


def _check_animation(picture: Picture) -> None:
    if picture.frame_count > MOST_FRAMES or sum(map(math.prod, picture.header.sizes)) > _MOST_ANIMATION_PIXELS:
        raise _WithheldError("too_large")


def _old_words_show(frames: Sequence[FramePlan], after: PictureJudgement) -> bool:
    """Whether OCR can still read a word that was to go, however mild it finds the caption as a whole."""

    def words(text: str) -> set[str]:
        return {word.text for word in normalise(text).words}

    removed, kept = set(), set()
    for frame in frames:
        for plan in frame.plans:
            text = plan.findings.text
            removed |= {word for start, end in plan.findings.marked for word in words(text[start:end])}
            kept |= words(apply(text, plan.edits(frame.attempt)))
    return bool((removed - kept) & words(after.text))
