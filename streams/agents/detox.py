"""Gives each flagged post its cleaned record."""

import contextlib
from dataclasses import dataclass, replace

import structlog

from inference.detox.cleaner import Cleaner
from inference.detox.outcome import Cleaning
from inference.errors import BadPost, DependencyDown
from streams.agents.common import Base, tombstones
from streams.agents.rewrites import Rewrites
from streams.messages import Cleaned, Error
from streams.outcomes import cleaned_of, judge_envelope
from streams.posts import read_post
from streams.private import Flagged
from streams.records import FAILED, Incoming, Outgoing

log = structlog.get_logger()


@dataclass(frozen=True)
class Detox(Base):
    cleaner: Cleaner
    rewrites: Rewrites | None
    """The cleaner's rewriter, if that is a server."""

    def answer(self, record: Incoming, *, last_try: bool) -> list[Outgoing]:
        if record.value is None:
            return self._delete(record, last_try=last_try)
        if (flagged := Flagged.of(record)) is None:
            return [
                self._dead_letter(record, Error(code="invalid_flagged", message="only the worker may write to flagged"))
            ]
        asking = self.rewrites and self.rewrites.for_post(flagged.decision_id, last_try=last_try)
        try:
            with asking or contextlib.nullcontext():
                cleaned = self._clean(record, flagged)
        except DependencyDown:
            if not last_try:
                raise
            cleaned = cleaned_of(
                flagged, read_post(record.value, record.key), flagged.scores, Cleaning("dependency_unavailable")
            )
        if isinstance(cleaned, BadPost):
            return self.give_up(record, cleaned)
        if cleaned.reason:
            log.info("withheld", reason=cleaned.reason, decision_id=flagged.decision_id)
        published = self._public(cleaned, record, flagged.posted_at)
        return [replace(published, smaller=[self._withheld("too_large", flagged, record)])]

    def _last_resort(self, record: Incoming, cause: BadPost) -> list[Outgoing]:
        if record.value is None:
            log.error("media_not_deleted", **record.source.model_dump())
            return tombstones(record, [self.settings.topic_cleaned])
        flagged = Flagged.of(record)
        return [
            self._dead_letter(record, cause),
            *([self._withheld("unsupported", flagged, record)] if flagged else []),
        ]

    def _clean(self, record: Incoming, flagged: Flagged) -> Cleaned | BadPost:
        with self.library.fetching() as fetch:
            post = read_post(record.value or b"", record.key, fetch, last_try=False)
            judge = self.judge.for_post(post.metadata)
            before = judge_envelope(judge, post)
            if isinstance(before, BadPost) and before.code == FAILED.code:
                return before
            if isinstance(before, BadPost) or isinstance(post.content, BadPost):
                cleaning = Cleaning("unsupported")
            else:
                cleaning = self.cleaner.under(judge).clean(post.content.text, before)
            if cleaning.reason == "dependency_unavailable":
                raise DependencyDown("the language model server is down")
            return self.library.stored(cleaned_of(flagged, post, flagged.scores, cleaning))

    def _delete(self, record: Incoming, *, last_try: bool) -> list[Outgoing]:
        try:
            self.library.delete(record.key or b"")
        except DependencyDown:
            if not last_try:
                raise
            log.error("media_not_deleted", **record.source.model_dump())
        return tombstones(record, [self.settings.topic_cleaned])
