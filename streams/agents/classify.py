"""Gives each post its verdict, or hands it to the interpret agent to do so."""

import json
from dataclasses import dataclass, replace

from inference.breaker import Breaker
from inference.errors import BadPost
from inference.interpret.opinion import Doubt, Opinion
from inference.reposts import Reposts
from streams.agents.common import Base, envelope_of, tombstones
from streams.messages import Verdict
from streams.outcomes import judge_envelope, verdict_of
from streams.posts import LONGEST_ID, read_post
from streams.private import Uncertain
from streams.records import FAILED, Incoming, Outgoing
from streams.second_opinion import doubt_about, with_opinion

_LARGEST_TEXT_POST = 256 * 2**10


@dataclass(frozen=True)
class Classify(Base):
    reposts: Reposts
    breaker: Breaker

    def answer(self, record: Incoming, *, last_try: bool) -> list[Outgoing]:
        if record.value is None:
            return self._deleted(record)
        with self.library.fetching() as fetch:
            post = read_post(record.value, record.key, fetch, last_try=last_try)
            judge = self.judge.for_post(post.metadata)
            outcome = judge_envelope(judge, post, self.reposts)
            if not isinstance(outcome, BadPost):
                outcome = replace(outcome, decision=self.breaker.guard(outcome.decision, judge.policy.breaker))
            elif outcome.code == FAILED.code:
                return self.give_up(record, outcome)
            verdict = verdict_of(judge, post, outcome, record.source)
            if doubt := doubt_about(judge, post, outcome):
                return [self._hand_over(record, verdict, doubt)]
            return list(self._answers(record, verdict, record.timestamp))

    def is_light(self, record: Incoming) -> bool:
        """Whether it has no picture."""
        if len(record.value or b"") > _LARGEST_TEXT_POST:
            return False
        try:
            return not json.loads(record.value or b"{}").get("media")
        except (ValueError, RecursionError, AttributeError):  # An error is quick to give.
            return True

    def _last_resort(self, record: Incoming, cause: BadPost) -> list[Outgoing]:
        verdict = verdict_of(self.judge, envelope_of(record), cause, record.source)
        return list(self._answers(record, verdict, record.timestamp))

    def _hand_over(self, record: Incoming, verdict: Verdict, doubt: Doubt) -> Outgoing:
        # The post's own bytes go along, and have the metadata.
        fast = verdict.model_copy(update={"metadata": {}})
        headers = [*record.trace_headers, Uncertain(verdict=fast, doubt=doubt, posted_at=record.timestamp).header]
        stands = list(self._answers(record, with_opinion(verdict, doubt, Opinion("too_large")), record.timestamp))
        key, counted = (verdict.id or "").encode(), self.metrics.escalated.labels(doubt.reason).inc
        return Outgoing(self.settings.topic_uncertain, key, record.value, headers, stands, counted)

    def _deleted(self, record: Incoming) -> list[Outgoing]:
        """It follows the post through `uncertain` and `flagged`, behind any verdict or cleaning still to come."""
        settings = self.settings
        if not record.key or len(record.key.decode(errors="replace")) > LONGEST_ID:  # It is no post's id.
            return []
        topics = [settings.topic_verdicts, settings.topic_flagged, settings.topic_dead_letters]
        return tombstones(
            record, topics + [settings.topic_uncertain] * bool(self.judge.runtime.settings.interpreter_url)
        )
