"""Judges posts: checks their limits, has the models score each part, and applies the policy."""

import contextlib
import copy
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from PIL import Image

from inference import limits
from inference.budget import MOST_FOR_ALLOW_LISTED, OVER_BUDGET, UNMETERED, WORK, Budget
from inference.bundle import Bundle
from inference.categories import load_categories
from inference.errors import BadPost, DependencyDown, SetupError
from inference.interpret.opinion import Doubt
from inference.interpret.prompts import interpreter_name
from inference.judgement import CLASSES, Content, Judgement, Part, PictureJudgement, Seen
from inference.models import Categories, Models
from inference.pictures.decode import Picture
from inference.pictures.viewing import Viewing, hashing_cost, plan, weight
from inference.policy import INTERPRETED, Decision, Policy
from inference.reposts import Reposts
from inference.rulebook import Rulebook, highest
from inference.runtime import Runtime
from inference.settings import InferenceSettings
from inference.timing import Stopwatch

POSTS_AT_ONCE = 64
_NO_REPOSTS = Reposts(0)

log = logging.getLogger("inference")


class Judge:
    """Call it from many threads at once: that is how the cores are kept busy and batches form."""

    def __init__(self, bundle: Bundle, settings: InferenceSettings, stopwatch: Stopwatch | None = None) -> None:
        policy = Policy.load(settings.policy)
        self._model_scores = bundle.manifest.score_names
        policy.require_scores(self._model_scores)  # Before the models take their time to load.
        self.runtime = Runtime(bundle, settings, stopwatch)
        self.stopwatch = self.runtime.stopwatch
        self.models = Models(self.runtime)
        self.adopt(policy)

    @property
    def rulebook(self) -> Rulebook:
        return self._rules[0]

    @property
    def categories(self) -> Categories:
        return self._rules[1]

    @property
    def policy(self) -> Policy:
        return self.rulebook.policy

    @property
    def score_names(self) -> set[str]:
        """Those of the fast path."""
        return (self._model_scores - {INTERPRETED}) | set(self.categories)

    @property
    def interpreter_mismatch(self) -> str | None:
        """Why the interpreter's readings get no score, if they get none."""
        settings = self.runtime.settings
        if not settings.interpreter_url or self.models.interpreted:
            return None
        known = next((head.interpreter for head in self.runtime.bundle.manifest.heads if head.interpreter), "none")
        return (
            f"the bundle has no head for the interpreter {interpreter_name(settings.interpreter_model or '')} "
            f"(it has {known}): train one with `memedetox train --architecture intmeme`"
        )

    def adopt(self, policy: Policy) -> None:
        """All of it, or on a `SetupError` none."""
        policy.require_scores(self._model_scores)
        if any(rule.score == INTERPRETED for rule in policy.rules) and (mismatch := self.interpreter_mismatch):
            raise SetupError(f"The policy has a rule for the score {INTERPRETED}, but {mismatch}")
        rulebook, categories = Rulebook.of(policy), load_categories(self.runtime, self.models.clip, policy.categories)
        self._rules: tuple[Rulebook, Categories] = rulebook, categories  # One assignment, since other threads read it.
        for gap in policy.gaps(self._model_scores):
            log.warning(gap)

    def for_post(self, metadata: Mapping[str, Any]) -> "Judge":
        """The same models, with the rules that apply to this post. A later `adopt` leaves it as it is."""
        judge = copy.copy(self)
        judge._rules = judge.rulebook.for_post(metadata), judge.categories
        return judge

    def judge(self, posts: Sequence[Content]) -> list[Judgement | BadPost]:
        """One answer for each post, in order."""
        with ThreadPoolExecutor(POSTS_AT_ONCE) as threads:
            return list(threads.map(self.judge_post, posts))

    def judge_post(self, post: Content, reposts: Reposts | None = None) -> Judgement | BadPost:
        """With `reposts` the judgement has no evidence, so it can be published but not cleaned.

        Raises only `SetupError` and `DependencyDown`, which are no fault of the post.
        """
        try:
            return self._judge_post(post, reposts or _NO_REPOSTS)
        except BadPost as error:
            # A copy has no traceback, which would keep the decoded pixels alive.
            return BadPost(error.code, error.message, error.media)
        except (SetupError, DependencyDown):
            raise
        except Exception as error:
            log.error("judging_failed", exc_info=True)
            return BadPost("internal_error", f"judging the post failed unexpectedly ({type(error).__name__})")

    def judge_frames(self, frames: Iterable[Image.Image]) -> Sequence[Part]:
        return self.models.picture(((frame, frame.size) for frame in frames), 0, self.categories, math.inf).views

    def judge_every_frame(self, picture: Picture, budget: Budget = UNMETERED) -> PictureJudgement:
        """Raises `OverBudget` unless all of them fit."""
        budget.spend(picture.header.cost + hashing_cost(picture.header.sizes))
        seen = self.models.picture(picture.reduced_frames(every=True), weight(picture), self.categories, budget.left)
        budget.spend(seen.cost)
        return PictureJudgement(picture, *seen.size, seen.looks, seen.views)

    def conclude(self, text: Part | None, pictures: Sequence[PictureJudgement]) -> Judgement:
        parts = [*([text] if text else []), *(view for picture in pictures for view in picture.views)]
        scores = highest(part.scores for part in parts)
        language = next((part.language for part in parts if part.language), None)
        decision = self.rulebook.decide(text.scores if text else {}, [each.facts for each in pictures], language)
        post_class = min((part.post_class for part in parts), key=CLASSES.index, default=CLASSES[-1])
        return Judgement(text, tuple(pictures), scores, post_class, decision, language=language)

    def doubt(self, judgement: Judgement, post: str) -> Doubt | None:
        """Why it is to get a second opinion, if it is."""
        if not self.runtime.settings.interpreter_url or judgement.cost > WORK:
            return None
        text, pictures = judgement.text.scores if judgement.text else {}, [each.facts for each in judgement.pictures]
        return self.rulebook.doubt(judgement.decision, text, pictures, post)

    def _judge_post(self, post: Content, reposts: Reposts) -> Judgement:
        _check_limits(post)
        # Every header first, so that a picture past a limit costs no work on the others.
        pictures = {}
        for index, data in enumerate(post.pictures):
            with _blaming(index):
                pictures[index] = Picture.open(data)
        listed = {index: each for index, each in pictures.items() if self.rulebook.allowed.has_file(each.sha256)}
        budget, part = Budget(WORK), None
        # Decoding and hashing are paid for first, so that no text or caption can keep a picture from the block list.
        viewings = plan({index: each for index, each in pictures.items() if index not in listed}, budget)
        if text := post.text:
            # No text may take more than half, so that the pictures have their turn.
            allowance = budget.left / 2 if viewings else budget.left
            look = partial(self.models.text, text, allowance)
            seen = reposts.recall("text", text.encode(errors="replace"), look, allowance)
            budget.charge(seen.cost)
            (part,) = seen.views
        judged, is_whole = self._judge_pictures(viewings, budget, reposts)
        is_whole = is_whole and (not text or seen.is_whole)
        # An allow-listed picture's scores decide nothing, so it does not matter how many of them fit.
        spare = Budget(min(budget.left, MOST_FOR_ALLOW_LISTED))
        judged |= self._judge_pictures(plan(listed, spare), spare, reposts)[0]
        judgement = self.conclude(part, [judged[index] for index in pictures])
        if is_whole:
            return replace(judgement, cost=budget.spent)
        decision = judgement.decision if judgement.decision.action == "block" else Decision("review", OVER_BUDGET)
        return replace(judgement, decision=decision, cost=math.inf)

    def _judge_pictures(
        self, viewings: Mapping[int, Viewing], budget: Budget, reposts: Reposts
    ) -> tuple[dict[int, PictureJudgement], bool]:
        """Also whether all of them were judged in full."""
        judged, is_whole = {}, True
        for index, viewing in viewings.items():
            look, picture = partial(self._look, viewing, budget.left), viewing.picture
            with _blaming(index):
                scope = f"picture {self.policy.categories}"
                seen = reposts.recall(scope, picture.data, look, budget.left) if viewing.depth == "whole" else look()
            budget.charge(seen.cost)
            judged[index] = PictureJudgement(picture, *seen.size, seen.looks, seen.views)
            is_whole = is_whole and seen.is_whole
        return judged, is_whole

    def _look(self, viewing: Viewing, allowance: float) -> Seen:
        if viewing.depth == "none":
            return Seen((), viewing.picture.header.sizes[0], is_whole=False)
        seen = self.models.picture(viewing.frames(), weight(viewing.picture), self.categories, allowance)
        return replace(seen, is_whole=seen.is_whole and viewing.has_shown_all)


@contextlib.contextmanager
def _blaming(media: int) -> Iterator[None]:
    try:
        yield
    except BadPost as error:
        raise BadPost(error.code, error.message, media) from None


def _check_limits(post: Content) -> None:
    if not post.text and not post.pictures:
        raise BadPost("empty_post", "the post has neither text nor media")
    if len(post.text or "") > limits.TEXT_CHARACTERS:
        raise BadPost("text_too_long", f"the text has over {limits.TEXT_CHARACTERS:,} characters")
    if len(post.pictures) > limits.PICTURES:
        raise BadPost("too_many_media", f"the post has over {limits.PICTURES} pictures")
