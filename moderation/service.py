"""The one service behind every way in. It judges a post, asks for a second opinion, and cleans it."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from inference.budget import WORK, Budget, OverBudget, TimedBudget
from inference.detectors.categories import Categories, load_categories
from inference.detectors.models import Models
from inference.detox.edits import Span
from inference.detox.models import CleaningModels
from inference.detox.rewriters import Rewriter
from inference.detox.words import WordFinder
from inference.errors import BadPost, SetupError
from inference.interpret.cache import DescriptionCache, MemoryCache
from inference.interpret.opinion import Escalation
from inference.runtime.batching import Batcher
from inference.runtime.bundle import Bundle
from inference.runtime.device import Runtime
from inference.runtime.pool import ModelPool
from inference.scores import INTERPRETED
from inference.text.lists.lexicon import PREFIX
from inference.timing import Stopwatch
from moderation.cleaning.cleaner import Cleaner
from moderation.cleaning.locate import Locator
from moderation.cleaning.outcome import Cleaning
from moderation.cleaning.records import CleaningOrder, cleaned_of
from moderation.cleaning.wording import WordingChooser
from moderation.judging.judge import Judge
from moderation.judging.judgement import Judgement
from moderation.judging.readings import Readings
from moderation.judging.reasons import reasons_for
from moderation.judging.reposts import RepostCache
from moderation.judging.short_texts import GROUP, GROUPS_AT_ONCE, read_together, short_text_of
from moderation.judging.verdicts import verdict_of
from moderation.policy.breaker import Breaker
from moderation.policy.rulebook import Rulebook
from moderation.policy.rules import Policy
from moderation.posts.messages import Cleaned, Source, Verdict
from moderation.posts.reading import Content, ReceivedPost
from moderation.second_opinions import SecondOpinions
from moderation.settings import ModerationSettings

# A cleaning holds full-size frames, which nothing else bounds.
CLEANINGS_AT_ONCE = 2

log = logging.getLogger("moderation")


class Request(NamedTuple):
    """The arguments of `judge`."""

    post: ReceivedPost
    source: Source | None = None
    is_live: bool = True


@dataclass(frozen=True)
class JudgedPost:
    verdict: Verdict
    judgement: Judgement | BadPost
    escalation: Escalation | None = None
    """Set if the post should get a second opinion before its verdict is published."""

    @property
    def readings(self) -> Readings | None:
        """Pass these to `clean`, so that it need not read and encode the pictures again."""
        return Readings.of(self.verdict.model, self.judgement) if isinstance(self.judgement, Judgement) else None


@dataclass(frozen=True)
class CleanedPost:
    record: Cleaned
    before: Judgement | BadPost
    cleaning: Cleaning


@dataclass(frozen=True)
class ModeratedPost:
    post: ReceivedPost
    verdict: Verdict
    cleaned: CleanedPost | None = None
    readings: Readings | None = None


class ModerationService:
    """Call it from many threads at once: that is how the cores are kept busy and batches form.

    A bad post gets an `error` verdict. Only `SetupError` and `DependencyDown` are raised, which are no post's fault.
    """

    def __init__(
        self,
        runtime: Runtime,
        models: Models,
        settings: ModerationSettings,
        *,
        with_breaker: bool = False,
        descriptions: DescriptionCache | None = None,
    ) -> None:
        """`with_breaker` is for a stream of live posts. A folder of examples would open the breaker for no reason."""
        self._runtime, self._models, self._settings = runtime, models, settings
        self._reposts = RepostCache(settings.repost_cache_mb, runtime.stopwatch.report_cache_lookup)
        self._breaker = Breaker() if with_breaker else None
        self._opinion_breaker = Breaker() if with_breaker else None
        self._loading, self._cleanings = threading.Lock(), threading.Semaphore(CLEANINGS_AT_ONCE)
        self._short_texts = Batcher(runtime, "short_texts", self.judge_quick, GROUP, pool=ModelPool(GROUPS_AT_ONCE))
        self.model_version, self.posts_at_once = runtime.bundle.version, runtime.posts_at_once
        self.opinions = SecondOpinions(
            models, runtime.bundle.manifest.heads, settings, descriptions or MemoryCache(), runtime.stopwatch
        )
        self.set_policy(Policy.load(settings.policy))

    @classmethod
    def load(
        cls, bundle: Bundle, settings: ModerationSettings, stopwatch: Stopwatch | None = None, **options: Any
    ) -> Self:
        """Load the bundle's models, and start a service on them."""
        runtime = Runtime(bundle, settings, stopwatch)
        return cls(runtime, Models(runtime), settings, **options)

    @property
    def rulebook(self) -> Rulebook:
        return self._rules[0]

    @property
    def categories(self) -> Categories:
        return self._rules[1]

    @property
    def score_names(self) -> set[str]:
        """The scores that `judge` can give."""
        listed = {PREFIX + name for name in self.rulebook.policy.words}
        return (self._runtime.bundle.manifest.score_names - {INTERPRETED.name}) | set(self.categories) | listed

    @property
    def is_breaker_open(self) -> bool:
        return any(breaker and breaker.is_open for breaker in (self._breaker, self._opinion_breaker))

    def set_policy(self, policy: Policy) -> None:
        """Replace the policy. Raises `SetupError`, and keeps the old policy, if the new one cannot be applied."""
        available = self._runtime.bundle.manifest.score_names
        policy.require_scores(available)
        if any(rule.score == INTERPRETED.name for rule in policy.rules) and (cause := self.opinions.why_unscored):
            raise SetupError(f"The policy has a rule for the score {INTERPRETED.name}, but {cause}")
        rulebook = Rulebook.of(policy)
        if hasattr(self, "_rules"):  # At start-up, a list may be empty.
            rulebook.require_no_list_lost(self.rulebook)
        categories = load_categories(self._runtime, self._models.clip, policy.categories)
        self._rules: tuple[Rulebook, Categories] = rulebook, categories  # One assignment, since other threads read it.
        for gap in policy.gaps(available):
            log.warning(gap)

    def moderate(self, post: ReceivedPost, *, detox: bool = True) -> ModeratedPost:
        """Take a post through `judge`, `consult` and `clean` in a row, as far as it needs them."""
        judged = self.judge(post)
        verdict = self.consult(lambda: post, judged.verdict, judged.escalation) if judged.escalation else judged.verdict
        if verdict.action != "detox":
            return ModeratedPost(post, verdict)
        moderated = ModeratedPost(post, verdict, readings=judged.readings)
        return self.with_cleaning(moderated) if detox else moderated

    def with_cleaning(self, flagged: ModeratedPost) -> ModeratedPost:
        """Finish a post that `moderate` sent to detox and was told not to clean."""
        return replace(
            flagged, cleaned=self.clean(flagged.post, CleaningOrder.after(flagged.verdict), flagged.readings)
        )

    def judge(self, post: ReceivedPost, source: Source | None = None, *, is_live: bool = True) -> JudgedPost:
        """Score a post and apply the policy. `source` is its place in Kafka, if it has one.

        A post that `is_live` counts towards the breaker. One that comes back with a reviewer's decision does not.
        """
        request = Request(post, source, is_live)
        if short_text_of(post) and (judged := self._short_texts.map([request], urgent=True)[0]):
            return judged
        rulebook, categories = self._rules
        return self._judge(request, self._models.under(rulebook.lexicon), rulebook, categories)

    def judge_quick(self, requests: Sequence[Request]) -> list[JudgedPost | None]:
        """Judge short texts together on this thread. Any post that would hold up the rest is left to `judge`."""
        rulebook, categories = self._rules
        # Finding the words behind a score takes many runs of the model.
        texts = [None if self._settings.reason_spans else short_text_of(each.post) for each in requests]
        models = self._models.under(rulebook.lexicon)
        models, quick = read_together(list(filter(None, texts)), models, rulebook, self._reposts)
        return [
            self._judge(request, models, rulebook, categories) if text in quick else None
            for request, text in zip(requests, texts, strict=True)
        ]

    def refuse(self, post: ReceivedPost, cause: BadPost, source: Source | None = None) -> Verdict:
        """Give an `error` verdict without running any model."""
        return verdict_of(post, cause, source, self.model_version, self.rulebook)

    def consult(
        self,
        load: Callable[[], ReceivedPost],
        fast: Verdict,
        escalation: Escalation,
        waited: float = 0.0,
        earlier: Verdict | None = None,
    ) -> Verdict:
        """Add a second opinion to the verdict that `judge` gave `waited` seconds ago. It can only make it firmer.

        `load` returns the post with its pictures. It is called only if there is still time to ask.
        """
        rulebook = self.rulebook.for_post(fast.metadata)
        return self.opinions.add_to(fast, escalation, load, waited, rulebook, self._opinion_breaker, earlier)

    def clean(
        self,
        post: ReceivedPost,
        order: CleaningOrder,
        readings: Readings | None = None,
        rewriter: Rewriter | None = None,
    ) -> CleanedPost:
        """Clean a flagged post under the policy as it is now, or withhold it. `rewriter` replaces the usual one."""
        rulebook, categories = self._rules_for(post.metadata)
        judge, models = self._judge_with(rulebook, categories), self._models.under(rulebook.lexicon)
        tools = self.load_cleaning_models()
        with self._cleanings:
            deadline = time.monotonic() + self._settings.clean_deadline
            before = self._examine(judge, post, readings)
            if isinstance(before, BadPost) or isinstance(post.content, BadPost):
                return CleanedPost(cleaned_of(order, Cleaning("unsupported"), post.metadata), before, Cleaning())
            budget, stopwatch = TimedBudget(WORK, before.cost, deadline), self._runtime.stopwatch
            rulebook = rulebook.for_cleaning(before.scores)
            locator = self._locator(rulebook, categories, budget)
            wording = WordingChooser(
                models, rulebook.policy, rewriter or tools.rewriter, tools.proofreader, stopwatch, budget
            )
            cleaner = Cleaner(judge, rulebook, locator, wording, models, categories, stopwatch, budget)
            cleaning = cleaner.clean(post.content.text, before)
        if order.decided_by == "reviewer" and not (cleaning.reason or cleaning.edits):
            cleaning = Cleaning("still_harmful")  # The reviewer saw a fault that no model can find.
        if cleaning.reason and budget.is_late:
            log.warning("cleaning_past_deadline")
        return CleanedPost(cleaned_of(order, cleaning, post.metadata), before, cleaning)

    def examine(self, post: ReceivedPost, readings: Readings | None = None) -> Judgement | BadPost:
        """Judge a post and keep the models' inputs, for explaining or evaluating. No cache or breaker applies."""
        return self._examine(self._judge_with(*self._rules_for(post.metadata)), post, readings)

    def locator(self, metadata: Mapping[str, Any]) -> Locator:
        """Finds the words and regions behind the scores of a post with this metadata, with no budget."""
        return self._locator(*self._rules_for(metadata), Budget())

    def load_cleaning_models(self) -> CleaningModels:
        """They load on first use. A worker calls this at start-up instead."""
        with self._loading:
            return self._cleaning_models

    @cached_property
    def _cleaning_models(self) -> CleaningModels:
        return CleaningModels.load(self._runtime, self._models.clip)

    def _judge(self, request: Request, models: Models, rulebook: Rulebook, categories: Categories) -> JudgedPost:
        post, source, is_live = request
        rulebook = rulebook.for_post(post.metadata)
        judgement = Judge(models, rulebook, categories).judge(post.content, self._reposts)
        if isinstance(judgement, BadPost):
            return JudgedPost(verdict_of(post, judgement, source, self.model_version, rulebook), judgement)
        if self._breaker and is_live:
            judgement = judgement.decided(self._breaker.guard(judgement.decision, rulebook.policy.breaker))
        escalation = self.opinions.escalation(rulebook, judgement, f"{post.id} {post.revision}")
        text = post.content.text if isinstance(post.content, Content) else None
        find = partial(self._words_behind, rulebook, Budget(WORK, judgement.cost))
        reasons = reasons_for(judgement, text, rulebook, find if self._settings.reason_spans else None)
        verdict = verdict_of(post, judgement, source, self.model_version, rulebook, reasons)
        return JudgedPost(verdict, judgement, escalation)

    def _rules_for(self, metadata: Mapping[str, Any]) -> tuple[Rulebook, Categories]:
        rulebook, categories = self._rules
        return rulebook.for_post(metadata), categories

    def _judge_with(self, rulebook: Rulebook, categories: Categories) -> Judge:
        return Judge(self._models.under(rulebook.lexicon), rulebook, categories)

    def _words_behind(self, rulebook: Rulebook, budget: Budget, text: str, score: str) -> list[Span]:
        """None are known if the post's budget runs out first."""
        finder = WordFinder(self._models.text_scorer.under(rulebook.lexicon), [score], budget)
        try:
            return [span for passage in finder.find(text) for span in passage.spans]
        except OverBudget:
            return []

    def _examine(self, judge: Judge, post: ReceivedPost, readings: Readings | None) -> Judgement | BadPost:
        is_usable = readings and readings.model == self.model_version
        return judge.judge(post.content, known=readings.by_file if readings and is_usable else {})

    def _locator(self, rulebook: Rulebook, categories: Categories, budget: Budget) -> Locator:
        heat_maps, stopwatch = self.load_cleaning_models().heat_maps, self._runtime.stopwatch
        scorer = self._models.text_scorer.under(rulebook.lexicon)
        return Locator(rulebook.policy, scorer, heat_maps, self._models.heads, categories, stopwatch, budget)
