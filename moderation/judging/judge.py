"""Judges a post: checks its limits, has the models score each part within the budget, and applies the policy."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from inference import limits
from inference.budget import MOST_FOR_ALLOW_LISTED, OVER_BUDGET, WORK, Budget
from inference.detectors.categories import Categories
from inference.detectors.models import Models
from inference.detectors.results import FrameReading, ScoredContent, ScoredPart
from inference.errors import BadPost, DependencyDown, SetupError
from inference.languages.learnt import UNNAMED
from inference.pictures.decode import Picture
from inference.pictures.viewing import Viewing, hashing_cost, plan, weight
from inference.scores import CLASSES, class_of, highest
from moderation.judging.judgement import Judgement, PictureJudgement
from moderation.judging.languages import language_of_post
from moderation.judging.reposts import RepostCache
from moderation.policy.deciding import UNKNOWN_LANGUAGE
from moderation.policy.rulebook import Rulebook
from moderation.posts.reading import Content, blaming, require_few_pictures

_Known = Mapping[str, Sequence[FrameReading]]
_NO_CACHE = RepostCache(0)
_MORE_THAN_ALONE = 0.05

log = logging.getLogger("moderation")


class Judge:
    """The service makes one for each post, with the rules that apply to that post."""

    def __init__(self, models: Models, rulebook: Rulebook, categories: Categories) -> None:
        self._models, self._rulebook, self._categories = models, rulebook, categories
        self._picture = partial(models.picture, disguises=rulebook.blocked.has_looks)

    def judge(
        self, content: Content | BadPost, cache: RepostCache = _NO_CACHE, known: _Known | None = None
    ) -> Judgement | BadPost:
        """With a `cache` the judgement has no evidence. `known` has earlier readings, by each file's SHA-256."""
        if isinstance(content, BadPost):
            return content
        try:
            return self._judge(content, cache, known or {})
        except BadPost as error:
            # A copy has no traceback, which would keep the decoded pixels alive.
            return BadPost(error.code, error.message, error.media)
        except (SetupError, DependencyDown):
            raise
        except Exception as error:
            log.error("judging_failed", exc_info=True)
            return BadPost("internal_error", f"judging the post failed unexpectedly ({type(error).__name__})")

    def judge_every_frame(self, picture: Picture, budget: Budget) -> PictureJudgement:
        """Raises `OverBudget` unless all of them fit."""
        budget.spend(picture.header.cost + hashing_cost(picture.header.sizes))
        scored = self._picture(picture.reduced_frames(every=True), weight(picture), self._categories, budget.left)
        budget.spend(scored.cost)
        return PictureJudgement.of(picture, scored)

    def beside(
        self, text: str, alone: ScoredPart, judged: PictureJudgement, budget: Budget, cache: RepostCache = _NO_CACHE
    ) -> PictureJudgement:
        """Add to a picture's scores what arises from the post's text together with it."""
        if not judged.views:
            return judged
        score = partial(self._models.beside, text, judged.views, budget.left)
        scope = f"beside {judged.picture.sha256} {self._rulebook.lexicon.digest}"
        together = (
            cache.recall(scope, text.encode(errors="replace"), score, budget.left) if judged.is_whole else score()
        )
        budget.charge(together.cost)
        if not together.is_whole:
            return replace(judged, is_whole=False)
        views = (_raised(view, both, alone) for view, both in zip(judged.views, together.views, strict=True))
        return replace(judged, views=tuple(views))

    def conclude(self, text: ScoredPart | None, pictures: Sequence[PictureJudgement], written: str = "") -> Judgement:
        """Apply the policy to parts that have their scores. `written` is the post's text."""
        parts = [*([text] if text else []), *(view for picture in pictures for view in picture.views)]
        found = language_of_post(written, parts, pictures, self._rulebook)
        scores, language = text.scores if text else {}, found.main
        decision = self._rulebook.decide(scores, [each.facts for each in pictures], found.unknown)
        if decision.rule == UNKNOWN_LANGUAGE and found.unknown:
            decision, language = replace(decision, media=found.media), found.unknown
        language = None if language == UNNAMED else language
        post_class = min((part.post_class for part in parts), key=CLASSES.index, default=CLASSES[-1])
        return Judgement(text, tuple(pictures), highest(part.scores for part in parts), post_class, language, decision)

    def _judge(self, content: Content, cache: RepostCache, known: _Known) -> Judgement:
        _check_limits(content)
        # Every header first, so that a picture past a limit costs no work on the others.
        pictures = {}
        for index, data in enumerate(content.pictures):
            with blaming(index):
                pictures[index] = Picture.open(data)
        listed = {index: each for index, each in pictures.items() if self._rulebook.allowed.has_file(each.sha256)}
        budget, part, is_whole = Budget(WORK), None, True
        # Decoding and hashing are paid for first, so that no text or caption can keep a picture from the block list.
        viewings = plan({index: each for index, each in pictures.items() if index not in listed}, budget)
        if text := content.text:
            # No text may take more than half, so that the pictures have their turn.
            allowance = budget.left / 2 if viewings else budget.left
            score = partial(self._models.text, text, allowance)
            scored = cache.recall(*text_key(text, self._rulebook), score, allowance)
            budget.charge(scored.cost)
            (part,), is_whole = scored.views, scored.is_whole
        judged = self._judge_pictures(viewings, budget, cache, known)
        if text and part:
            judged = {index: self.beside(text, part, each, budget, cache) for index, each in judged.items()}
        is_whole = is_whole and all(each.is_whole for each in judged.values())
        # An allow-listed picture's scores decide nothing, so it does not matter how many of them fit.
        spare = Budget(min(budget.left, MOST_FOR_ALLOW_LISTED))
        judged |= self._judge_pictures(plan(listed, spare), spare, cache, known)
        judgement = self.conclude(part, [judged[index] for index in pictures], content.text or "")
        if is_whole:
            return replace(judgement, cost=budget.spent)
        decision = judgement.decision
        decision = decision if decision.action == "block" else decision.for_review(OVER_BUDGET)
        return replace(judgement, decision=decision, cost=math.inf)

    def _judge_pictures(
        self, viewings: Mapping[int, Viewing], budget: Budget, cache: RepostCache, known: _Known
    ) -> dict[int, PictureJudgement]:
        judged, rules = {}, self._rulebook
        scope = f"picture {rules.policy.categories} {rules.lexicon.digest} {rules.blocked.has_looks}"
        for index, viewing in viewings.items():
            picture = viewing.picture
            score = partial(self._score, viewing, budget.left, known.get(picture.sha256, ()))
            with blaming(index):
                scored = cache.recall(scope, picture.data, score, budget.left) if viewing.depth == "whole" else score()
            budget.charge(scored.cost)
            judged[index] = PictureJudgement.of(picture, scored)
        return judged

    def _score(self, viewing: Viewing, allowance: float, known: Sequence[FrameReading]) -> ScoredContent:
        if viewing.depth == "none":
            return ScoredContent((), viewing.picture.header.sizes[0], is_whole=False)
        scored = self._picture(viewing.frames(), weight(viewing.picture), self._categories, allowance, known)
        return replace(scored, is_whole=scored.is_whole and viewing.has_shown_all)


def text_key(text: str, rulebook: Rulebook) -> tuple[str, bytes]:
    """The scope and the content under which the repost cache keeps a post's text."""
    return f"text {rulebook.lexicon.digest}", text.encode(errors="replace")


def _raised(view: ScoredPart, together: ScoredPart, text: ScoredPart) -> ScoredPart:
    """What the text says by itself is not laid at the picture's door."""
    new = {name: value for name, value in together.scores.items() if value > text.scores[name] + _MORE_THAN_ALONE}
    post_class = min(view.post_class, class_of(new), key=CLASSES.index)
    return replace(view, scores=highest([view.scores, new]), post_class=post_class)


def _check_limits(content: Content) -> None:
    if not content.text and not content.pictures:
        raise BadPost("empty_post", "the post has neither text nor media")
    if len(content.text or "") > limits.TEXT_CHARACTERS:
        raise BadPost("text_too_long", f"the text has over {limits.TEXT_CHARACTERS:,} characters")
    require_few_pictures(len(content.pictures))
