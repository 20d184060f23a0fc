"""Cleans a post: locate, edit, judge the final bytes, try harder, and in the end withhold."""

from collections.abc import Callable, Sequence
from functools import cache

from inference.detox.edits import TextEdit, apply, shifted
from inference.detox.heat import HeatMaps
from inference.detox.lettering import CannotSet
from inference.detox.local_rewriter import LocalRewriter
from inference.detox.locate import Findings, Locator
from inference.detox.outcome import Cleaning, Edit, Reason
from inference.detox.retouch import Retouch, ViewPlan
from inference.detox.rewriter import Rewriter
from inference.detox.wording import Wording
from inference.detox.words import MOST_PASSAGES, Passage
from inference.errors import BadPost, DependencyDown
from inference.judge import Judge
from inference.judgement import Judgement, Part, PictureJudgement
from inference.ocr.lines import Box
from inference.pictures.decode import Picture, as_shown
from inference.pictures.encode import encode
from inference.rulebook import BLOCK_LIST
from inference.text.normalise import normalise
from inference.text.scorer import SCORES

MOST_FRAMES = 48
_MOST_ANIMATION_PIXELS = 50_000_000
_HATEFUL = 0.5

_Options = Callable[[tuple[Passage, ...]], list[list[TextEdit]]]


class _WithheldError(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


def choose_rewriter(judge: Judge) -> Rewriter:
    if not judge.runtime.settings.llm_url:
        return LocalRewriter(judge.runtime)
    from inference.detox.remote_rewriter import RemoteRewriter  # The client takes a second to import.

    return RemoteRewriter(judge.runtime.settings, judge.stopwatch)


class Cleaner:
    def __init__(self, judge: Judge, rewriter: Rewriter | None = None, heat_maps: HeatMaps | None = None) -> None:
        self._judge, self._rewriter = judge, rewriter or choose_rewriter(judge)
        self.locator = Locator(judge, heat_maps)
        self.wording = Wording(judge, self._rewriter)

    def under(self, judge: Judge) -> "Cleaner":
        """The same models, for what `Judge.for_post` gave."""
        return Cleaner(judge, self._rewriter, self.locator.heat_maps)

    def clean(self, text: str | None, before: Judgement) -> Cleaning:
        cleaning = Cleaning(text=text)
        # An animation repeats its caption, and must get the same new words in every frame.
        options = cache(self.wording.options)
        try:
            self._refuse_to_launder([before.text] if before.text else [])
            if before.decision.rule == BLOCK_LIST:  # Listed since it was flagged. An edit would only disguise it.
                raise _WithheldError("still_harmful")
            self._refuse_to_launder(
                [view for each in before.pictures if not self._is_listed(each) for view in each.views]
            )
            part = self._clean_text(text, before.text, options, cleaning) if text and before.text else None
            pictures = [self._clean_picture(i, each, options, cleaning) for i, each in enumerate(before.pictures)]
            cleaning.after = self._judge.conclude(part, pictures)
            if cleaning.after.decision.action != "allow":
                raise _WithheldError("still_harmful")
        except _WithheldError as withheld:
            return Cleaning(withheld.reason, findings=cleaning.findings)
        except CannotSet:
            return Cleaning("unsupported", findings=cleaning.findings)
        except DependencyDown:
            return Cleaning("dependency_unavailable", findings=cleaning.findings)
        except BadPost:
            return Cleaning("too_large", findings=cleaning.findings)
        return cleaning

    def _refuse_to_launder(self, parts: Sequence[Part]) -> None:
        """Another word or another group's name would lower the score of a hateful message, and leave it hateful."""
        for part in parts:
            if part.scores["hate"] >= _HATEFUL or self._judge.policy.fired(part.scores, "block"):
                raise _WithheldError("still_harmful")
            if part.caption.unread:
                raise _WithheldError("unsupported")

    def _is_listed(self, judged: PictureJudgement) -> bool:
        return self._judge.rulebook.allowed.has_file(judged.picture.sha256)

    def _passes(self, part: Part) -> bool:
        return self._judge.policy.decide(part.scores, unread=part.caption.unread).action == "allow"

    def _wordings(self, findings: Findings, options: _Options) -> list[list[TextEdit]]:
        if len(findings.passages) > MOST_PASSAGES:
            raise _WithheldError("too_large")
        return options(tuple(findings.passages))

    def _clean_text(self, text: str, part: Part, options: _Options, cleaning: Cleaning) -> Part:
        if self._passes(part):
            return part
        findings = cleaning.findings[None] = self.locator.in_text(text, part)
        for edits in self._wordings(findings, options):
            cleaning.text = apply(text, edits)
            (judged,) = self._judge.models.texts([cleaning.text])
            if self._passes(judged) and judged.evidence.text.words:
                cleaning.edits += [Edit(None, edit) for edit in edits]
                return judged
        raise _WithheldError("still_harmful")

    def _clean_picture(
        self, index: int, before: PictureJudgement, options: _Options, cleaning: Cleaning
    ) -> PictureJudgement:
        picture, listed = before.picture, before.text
        if self._is_listed(before):
            return before
        if picture.frame_count > 1:
            pixels = picture.frame_count * before.width * before.height
            if picture.frame_count > MOST_FRAMES or pixels > _MOST_ANIMATION_PIXELS:
                raise _WithheldError("too_large")
            before = self._judge.judge_every_frame(picture)
            self._refuse_to_launder(before.views)
        if all(map(self._passes, before.views)) and not picture.has_metadata and picture.format != "HEIF":
            return before
        views, retouches = iter(before.views), []
        for frame in picture.frames():
            plans = [self._plan(next(views), options) for _ in as_shown(frame)]
            retouches.append(Retouch(frame, plans))
        found = [plan.findings for retouch in retouches for plan in retouch.plans]
        cleaning.findings[index] = max(found, key=lambda findings: len(findings.passages) + len(findings.heat))
        after, boxes = self._retouch_until_clean(picture, retouches)
        cleaning.blur_width = max(cleaning.blur_width, *(retouch.width for retouch in retouches))
        # Spans count in the verdict's text, which lists the captions of the sampled frames.
        rewrites = (
            shifted(retouch.edits_for(plan), listed.index(plan.findings.text))
            for retouch in retouches
            for plan in retouch.plans
            if plan.findings.text in listed
        )
        changes: list[TextEdit | Box] = [*boxes, *(edit for edits in rewrites for edit in edits)]
        cleaning.edits += [Edit(index, change) for change in dict.fromkeys(changes)]
        return after

    def _plan(self, view: Part, options: _Options) -> ViewPlan:
        findings = self.locator.in_view(view)
        return ViewPlan(view, findings, self._wordings(findings, options))

    def _retouch_until_clean(self, like: Picture, retouches: Sequence[Retouch]) -> tuple[PictureJudgement, list[Box]]:
        while True:
            with self._judge.stopwatch("redraw"):
                rendered = [retouch.render(self._judge.categories) for retouch in retouches]
                picture = encode([frame for frame, _ in rendered], like)
            after = self._judge.judge_every_frame(picture)
            fired = self._judge.policy.fired(after.scores)
            words = bool(fired & set(SCORES)) or any(view.caption.unread for view in after.views)
            words = words or _old_words_show(retouches, after)
            if not (fired or words):
                return after, [box for _, boxes in rendered for box in boxes]
            steps = [retouch.escalate(words=words, picture=bool(fired - set(SCORES))) for retouch in retouches]
            if not any(steps):
                raise _WithheldError("still_harmful")


def _old_words_show(retouches: Sequence[Retouch], after: PictureJudgement) -> bool:
    """Whether OCR can still read a word that was to go, however mild it finds the caption as a whole."""

    def words(text: str) -> set[str]:
        return {word.text for word in normalise(text).words}

    removed, kept = set(), set()
    for retouch in retouches:
        for plan in retouch.plans:
            text = plan.findings.text
            removed |= {word for start, end in plan.findings.marked for word in words(text[start:end])}
            kept |= words(apply(text, retouch.edits_for(plan)))
    return bool((removed - kept) & words(after.text))
