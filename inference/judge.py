"""Judges posts: checks their limits, has the models score each part, and applies the policy."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from PIL import Image

from inference import limits
from inference.bundle import Bundle
from inference.categories import load_categories
from inference.errors import BadPost, SetupError
from inference.interpret.opinion import Doubt
from inference.interpret.prompts import interpreter_name
from inference.judgement import CLASSES, Content, Judgement, Part, PictureJudgement, Seen
from inference.models import Categories, Models
from inference.pictures.decode import Picture
from inference.policy import INTERPRETED, Policy
from inference.reposts import Reposts
from inference.rulebook import Rulebook, highest
from inference.runtime import Runtime
from inference.settings import InferenceSettings
from inference.text.scorer import SCORES
from inference.timing import Stopwatch

POSTS_AT_ONCE = 64


class Judge:
    """Call it from many threads at once: that is how the cores are kept busy and batches form."""

    def __init__(self, bundle: Bundle, settings: InferenceSettings, stopwatch: Stopwatch | None = None) -> None:
        policy = Policy.load(settings.policy)
        self._model_scores = {*SCORES, "weapon"} | {head.score_name for head in bundle.manifest.heads}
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
        """With `reposts` the judgement has no evidence, so it can be published but not cleaned."""

        def seen(kind: str, content: bytes, look: Callable[[], Seen]) -> Seen:
            return reposts.recall(kind, content, look) if reposts else look()

        def judged(picture: Picture) -> PictureJudgement:
            found = seen(f"picture {self.policy.categories}", picture.data, lambda: self._look(picture, every=False))
            return PictureJudgement(picture, *found.size, found.looks, found.views)

        index = None
        try:
            _check_limits(post)
            opened, pictures = [], []
            # Every header first, so that a picture past a limit costs no work on the others.
            for index, data in enumerate(post.pictures):  # noqa: B007
                opened.append(Picture.open(data))
            for index, picture in enumerate(opened):  # noqa: B007
                pictures.append(judged(picture))
        except BadPost as error:
            return BadPost(error.code, error.message, index)
        if not (text := post.text):
            return self.conclude(None, pictures)
        (part,) = seen("text", text.encode(errors="replace"), lambda: Seen(tuple(self.models.texts([text])))).views
        return self.conclude(part, pictures)

    def judge_frames(self, frames: Iterable[Image.Image]) -> Sequence[Part]:
        return self.models.picture(((frame, frame.size) for frame in frames), 0, self.categories).views

    def judge_every_frame(self, picture: Picture) -> PictureJudgement:
        seen = self._look(picture, every=True)
        return PictureJudgement(picture, *seen.size, seen.looks, seen.views)

    def conclude(self, text: Part | None, pictures: Sequence[PictureJudgement]) -> Judgement:
        parts = [*([text] if text else []), *(view for picture in pictures for view in picture.views)]
        scores = highest(part.scores for part in parts)
        decision = self.rulebook.decide(text.scores if text else {}, [picture.facts for picture in pictures])
        post_class = min((part.post_class for part in parts), key=CLASSES.index)
        return Judgement(text, tuple(pictures), scores, post_class, decision)

    def doubt(self, judgement: Judgement, post: str) -> Doubt | None:
        """Why it is to get a second opinion, if it is."""
        if not self.runtime.settings.interpreter_url:
            return None
        text, pictures = judgement.text.scores if judgement.text else {}, [each.facts for each in judgement.pictures]
        return self.rulebook.doubt(judgement.decision, text, pictures, post)

    def _look(self, picture: Picture, *, every: bool) -> Seen:
        return self.models.picture(picture.reduced_frames(every=every), picture.pixels, self.categories)


def _check_limits(post: Content) -> None:
    if not post.text and not post.pictures:
        raise BadPost("empty_post", "the post has neither text nor media")
    if len(post.text or "") > limits.TEXT_CHARACTERS:
        raise BadPost("text_too_long", f"the text has over {limits.TEXT_CHARACTERS:,} characters")
    if len(post.pictures) > limits.PICTURES:
        raise BadPost("too_many_media", f"the post has over {limits.PICTURES} pictures")
