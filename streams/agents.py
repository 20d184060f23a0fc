"""The two agents. Each takes a record, calls `inference`, and returns what to publish."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import structlog

from inference.breaker import Breaker
from inference.detox.cleaner import Cleaner
from inference.detox.outcome import Cleaning, Reason
from inference.errors import BadPost, DependencyDown
from inference.judge import Judge
from inference.judgement import Content
from inference.reposts import Reposts
from streams.flagged import Flagged
from streams.media.library import Library
from streams.messages import Cleaned, Error, Verdict
from streams.metrics import Metrics
from streams.outcomes import cleaned_of, judge_envelope, verdict_of
from streams.posts import LONGEST_ID, Envelope, read_post
from streams.records import ERROR_CODE, ERROR_MESSAGE, OMITTED, SOURCE, Incoming, Outgoing
from streams.settings import StreamSettings

_CRASHED = BadPost("worker_crashed", "the post crashed or hung the worker, each time that it was tried alone")

log = structlog.get_logger()


@dataclass(frozen=True)
class _Agent:
    judge: Judge
    settings: StreamSettings
    metrics: Metrics
    library: Library

    def _public(self, message: Verdict | Cleaned, record: Incoming, posted_at: float) -> Outgoing:
        topic = self.settings.topic_verdicts if isinstance(message, Verdict) else self.settings.topic_cleaned
        key = record.key if message.id is None else message.id.encode()
        counted = partial(self.metrics.published, message, posted_at)
        return Outgoing(topic, key, message.encode(), record.trace_headers, on_acknowledged=counted)

    def _withheld(self, reason: Reason, flagged: Flagged, record: Incoming) -> Outgoing:
        """As small as a cleaned record can be."""
        withheld = cleaned_of(flagged, Envelope(Content()), flagged.scores, Cleaning(reason))
        return replace(self._public(withheld, record, flagged.posted_at), headers=())

    def _dead_letter(self, record: Incoming, error: Error | BadPost) -> Outgoing:
        reason = [
            (ERROR_CODE, error.code.encode()),
            (ERROR_MESSAGE, error.message.encode()),
            (SOURCE, record.source.encode()),
        ]
        log.warning("dead_letter", code=error.code, **record.source.model_dump())
        topic, counted = self.settings.topic_dead_letters, self.metrics.dead_letters.inc
        pointer = Outgoing(topic, None, b"", [*reason, (OMITTED, b"true")], on_acknowledged=counted)
        return Outgoing(topic, record.key, record.value, [*record.trace_headers, *reason], pointer, counted)


@dataclass(frozen=True)
class Classify(_Agent):
    reposts: Reposts
    breaker: Breaker = field(default_factory=Breaker)

    def answer(self, record: Incoming, *, last_try: bool) -> list[Outgoing]:
        if record.value is None:
            return self._tombstones(record)
        with self.library.fetching() as fetch:
            post = read_post(record.value, record.key, fetch, last_try=last_try)
            judge = self.judge.for_post(post.metadata)
            outcome = judge_envelope(judge, post, self.reposts)
            if not isinstance(outcome, BadPost):
                outcome = replace(outcome, decision=self.breaker.guard(outcome.decision, judge.policy.breaker))
                self.metrics.breaker_open.set(self.breaker.is_open)
            return list(self._answers(record, verdict_of(judge, post, outcome, record.source)))

    def give_up(self, record: Incoming) -> list[Outgoing]:
        post = read_post(record.value or b"", record.key)
        return list(self._answers(record, verdict_of(self.judge, post, _CRASHED, record.source)))

    def _tombstones(self, record: Incoming) -> list[Outgoing]:
        """It reaches `cleaned` through `flagged`, behind any cleaning still to come."""
        topics = (self.settings.topic_verdicts, self.settings.topic_flagged, self.settings.topic_dead_letters)
        if not record.key or len(record.key.decode(errors="replace")) > LONGEST_ID:  # It is no post's id.
            return []
        return [
            Outgoing(name, record.key, None, record.trace_headers, Outgoing(name, record.key, None)) for name in topics
        ]

    def _answers(self, record: Incoming, verdict: Verdict) -> Iterator[Outgoing]:
        published = self._public(verdict, record, record.timestamp)
        key = published.key if verdict.id else None
        wordless = [media.model_copy(update={"text": ""}) for media in verdict.media]
        bare = verdict.model_copy(update={"metadata": {}, "media": wordless}).encode()
        yield replace(published, smaller=replace(published, key=key, value=bare, headers=()))
        if verdict.error:
            yield self._dead_letter(record, verdict.error)
        elif verdict.action == "detox":
            flagged = Flagged(**verdict.model_dump(include=set(Flagged.model_fields)), posted_at=record.timestamp)
            headers, too_large = [*record.trace_headers, flagged.header], self._withheld("too_large", flagged, record)
            yield Outgoing(self.settings.topic_flagged, key, record.value, headers, too_large)


@dataclass(frozen=True)
class Detox(_Agent):
    cleaner: Cleaner

    def answer(self, record: Incoming, *, last_try: bool) -> list[Outgoing]:
        if record.value is None:
            return [self._delete(record, last_try=last_try)]
        if (flagged := Flagged.of(record)) is None:
            return [
                self._dead_letter(record, Error(code="invalid_flagged", message="only the worker may write to flagged"))
            ]
        try:
            cleaned = self._clean(record, flagged)
        except DependencyDown:
            if not last_try:
                raise
            cleaned = cleaned_of(
                flagged, read_post(record.value, record.key), flagged.scores, Cleaning("dependency_unavailable")
            )
        if cleaned.reason:
            log.info("withheld", reason=cleaned.reason, decision_id=flagged.decision_id)
        published = self._public(cleaned, record, flagged.posted_at)
        return [replace(published, smaller=self._withheld("too_large", flagged, record))]

    def give_up(self, record: Incoming) -> list[Outgoing]:
        flagged = Flagged.of(record)
        return [
            self._dead_letter(record, _CRASHED),
            *([self._withheld("unsupported", flagged, record)] if flagged else []),
        ]

    def _clean(self, record: Incoming, flagged: Flagged) -> Cleaned:
        with self.library.fetching() as fetch:
            post = read_post(record.value or b"", record.key, fetch, last_try=False)
            judge = self.judge.for_post(post.metadata)
            before = judge_envelope(judge, post)
            if isinstance(before, BadPost) or isinstance(post.content, BadPost):
                cleaning = Cleaning("unsupported")
            else:
                cleaning = self.cleaner.under(judge).clean(post.content.text, before)
            if cleaning.reason == "dependency_unavailable":
                raise DependencyDown("the language model server is down")
            return self.library.stored(cleaned_of(flagged, post, flagged.scores, cleaning))

    def _delete(self, record: Incoming, *, last_try: bool) -> Outgoing:
        try:
            self.library.delete(record.key or b"")
        except DependencyDown:
            if not last_try:
                raise
            log.error("media_not_deleted", **record.source.model_dump())
        return Outgoing(self.settings.topic_cleaned, record.key, None, record.trace_headers)
