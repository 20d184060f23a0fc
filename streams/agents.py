"""The two agents. Each takes a batch, calls `inference`, and returns what to publish."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import structlog

from inference.detox.cleaner import Cleaner
from inference.detox.outcome import Cleaning
from inference.errors import BadPost
from inference.judge import Judge
from inference.judgement import Content
from streams.flagged import Flagged
from streams.messages import Cleaned, Error, Verdict
from streams.metrics import Metrics
from streams.outcomes import cleaned_of, judge_posts, verdict_of
from streams.posts import Envelope, read_post
from streams.records import Incoming, Outgoing
from streams.settings import StreamSettings

log = structlog.get_logger()


@dataclass(frozen=True)
class _Agent:
    judge: Judge
    settings: StreamSettings
    metrics: Metrics

    def _public(self, message: Verdict | Cleaned, record: Incoming, posted_at: float) -> Outgoing:
        topic = self.settings.topic_verdicts if isinstance(message, Verdict) else self.settings.topic_cleaned
        key = record.key if message.id is None else message.id.encode()
        counted = partial(self.metrics.published, message, posted_at)
        return Outgoing(topic, key, message.encode(), record.trace_headers, on_acknowledged=counted)

    def _too_large(self, flagged: Flagged, record: Incoming) -> Outgoing:
        withheld = cleaned_of(flagged, Envelope(Content()), flagged.scores, Cleaning("too_large"))
        return replace(self._public(withheld, record, flagged.posted_at), headers=())

    def _dead_letter(self, record: Incoming, error: Error) -> Outgoing:
        reason = [
            ("memedetox-error-code", error.code.encode()),
            ("memedetox-error-message", error.message.encode()),
            ("memedetox-source", record.source.encode()),
        ]
        log.warning("dead_letter", code=error.code, **record.source.model_dump())
        topic = self.settings.topic_dead_letters
        pointer = Outgoing(topic, None, b"", [*reason, ("memedetox-omitted", b"true")])
        return Outgoing(topic, record.key, record.value, [*record.trace_headers, *reason], smaller=pointer)


@dataclass(frozen=True)
class Classify(_Agent):
    def __call__(self, batch: Sequence[Incoming]) -> list[Outgoing]:
        posts = [None if record.value is None else read_post(record.value, record.key) for record in batch]
        outcomes = iter(judge_posts(self.judge, [post for post in posts if post]))
        outgoing: list[Outgoing] = []
        for record, post in zip(batch, posts, strict=True):
            if post:
                outgoing += self._answers(record, verdict_of(self.judge, post, next(outcomes), record.source))
            elif record.key is not None:
                # The tombstone reaches `cleaned` through `flagged`, behind any cleaning still to come.
                topics = (self.settings.topic_verdicts, self.settings.topic_flagged, self.settings.topic_dead_letters)
                outgoing += [Outgoing(topic, record.key, None, record.trace_headers) for topic in topics]
        return outgoing

    def _answers(self, record: Incoming, verdict: Verdict) -> Iterator[Outgoing]:
        published = self._public(verdict, record, record.timestamp)
        bare = verdict.model_copy(update={"metadata": {}}).encode()
        key = published.key if verdict.id else None
        yield replace(published, smaller=replace(published, key=key, value=bare, headers=()))
        if verdict.error:
            yield self._dead_letter(record, verdict.error)
        elif verdict.action == "detox":
            flagged = Flagged(**verdict.model_dump(include=set(Flagged.model_fields)), posted_at=record.timestamp)
            headers = [*record.trace_headers, flagged.header]
            yield Outgoing(self.settings.topic_flagged, key, record.value, headers, self._too_large(flagged, record))


@dataclass(frozen=True)
class Detox(_Agent):
    cleaner: Cleaner

    def __call__(self, batch: Sequence[Incoming]) -> list[Outgoing]:
        return [self._answer(record) for record in batch]

    def _answer(self, record: Incoming) -> Outgoing:
        if record.value is None:
            return Outgoing(self.settings.topic_cleaned, record.key, None, record.trace_headers)
        flagged = Flagged.of(record)
        if flagged is None:
            return self._dead_letter(
                record, Error(code="invalid_flagged", message="only the worker may write to flagged")
            )
        post = read_post(record.value, record.key)
        (before,) = judge_posts(self.judge, [post])
        if isinstance(before, BadPost) or isinstance(post.content, BadPost):
            cleaning = Cleaning("unsupported")
        else:
            cleaning = self.cleaner.clean(post.content.text, before)
        if cleaning.reason:
            log.info("withheld", reason=cleaning.reason, decision_id=flagged.decision_id)
        published = self._public(cleaned_of(flagged, post, flagged.scores, cleaning), record, flagged.posted_at)
        return replace(published, smaller=self._too_large(flagged, record))
