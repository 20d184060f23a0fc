"""Gives each post in `uncertain` its one verdict: with a second opinion if one can be had in time."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog

from inference.errors import BadPost
from inference.interpret.opinion import Opinion
from streams.agents.common import Base, envelope_of, tombstones
from streams.messages import Error, Verdict
from streams.posts import read_post
from streams.private import Uncertain
from streams.records import FAILED, Incoming, Outgoing
from streams.second_opinion import SecondOpinions, with_opinion

_STRANGER = Error(code="invalid_uncertain", message="only the worker may write to uncertain")

log = structlog.get_logger()


@dataclass(frozen=True)
class Interpret(Base):
    opinions: SecondOpinions | None
    """`None` once the interpreter has been turned off, for the posts that were handed over before."""

    def answer(self, record: Incoming, *, last_try: bool) -> list[Outgoing]:
        """Never waits for a server that is down: the post has a verdict already."""
        if record.value is None:
            return tombstones(record, [self.settings.topic_verdicts, self.settings.topic_flagged])
        if (uncertain := Uncertain.of(record)) is None:
            return [self._dead_letter(record, _STRANGER)]
        if self.opinions is None:
            return self._standing(record, uncertain, Opinion("unavailable", cause="the interpreter is turned off"))
        deadline = self.judge.runtime.settings.interpreter_deadline
        waited = max(0.0, (datetime.now(UTC) - uncertain.verdict.decided_at).total_seconds())
        # Behind a backlog, every post would be begun just before its deadline, and none would finish.
        if waited > deadline / 2:
            return self._standing(record, uncertain, Opinion("past_deadline"))
        until = time.monotonic() + deadline - waited
        with self.library.fetching() as fetch:
            post = read_post(record.value, record.key, fetch)
            return self._publish(record, uncertain, self.opinions.on(post, uncertain.verdict, uncertain.doubt, until))

    def _last_resort(self, record: Incoming, cause: BadPost) -> list[Outgoing]:
        if (uncertain := Uncertain.of(record)) is None:
            return [self._dead_letter(record, _STRANGER)]
        why = "failed in the worker" if cause.code == FAILED.code else "crashed the worker"
        return self._standing(record, uncertain, Opinion("unavailable", cause=f"interpreting it {why}"))

    def _standing(self, record: Incoming, uncertain: Uncertain, opinion: Opinion) -> list[Outgoing]:
        verdict = uncertain.verdict.model_copy(update={"metadata": envelope_of(record).metadata})
        return self._publish(record, uncertain, with_opinion(verdict, uncertain.doubt, opinion))

    def _publish(self, record: Incoming, uncertain: Uncertain, verdict: Verdict) -> list[Outgoing]:
        if verdict.interpretation and verdict.interpretation.cause:
            log.warning("not_interpreted", cause=verdict.interpretation.cause, decision_id=verdict.decision_id)
        return list(self._answers(record, verdict, uncertain.posted_at))
