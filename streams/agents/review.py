"""Turns each reviewer's decision into a verdict."""

from dataclasses import dataclass, replace

from inference.errors import BadPost
from moderation.judging.verdicts import overruled
from moderation.posts.messages import Verdict
from moderation.posts.reading import read_post
from moderation.posts.reviews import INVALID_REVIEW, ReceivedReview, read_review
from streams.agents.agent import Agent
from streams.private import readings_header
from streams.records import Headers, Incoming, Outgoing


@dataclass(frozen=True)
class Review(Agent):
    def answer(self, record: Incoming, *, last_try: bool) -> list[Outgoing]:
        if record.value is None:
            return self._deleted(record)
        try:
            received = read_review(record.value, record.key)
        except BadPost as error:
            return [self._dead_letter(record, error)]
        with self.media.fetching() as fetch:
            post = read_post(received.post, None, fetch, last_try=last_try)
            judged = self.service.judge(post, record.source, is_live=False)
        return self._publish(record, received, judged.verdict, readings_header(judged.readings))

    def _last_resort(self, record: Incoming, cause: BadPost) -> list[Outgoing]:
        """A person has decided, so the decision stands even if no model can look at the post."""
        try:
            received = read_review(record.value or b"", record.key)
        except Exception:
            return [self._dead_letter(record, BadPost(INVALID_REVIEW, cause.message))]
        return self._publish(record, received, self.service.refuse(read_post(received.post), cause, record.source))

    def _publish(
        self, record: Incoming, received: ReceivedReview, by_model: Verdict, readings: Headers = ()
    ) -> list[Outgoing]:
        verdict = overruled(by_model, received.review.action)
        published, *rest = self._answers(replace(record, value=received.post), verdict, record.timestamp, readings)

        def counted() -> None:
            published.on_acknowledged()
            self.metrics.reviewed(by_model, verdict)

        return [replace(published, on_acknowledged=counted), *rest]
