"""Moderation from Python, with no broker."""

import base64
import json
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from inference import limits
from inference.detox.cleaner import Cleaner
from inference.detox.locate import Findings
from inference.interpret.store import InMemory, Store
from inference.judge import POSTS_AT_ONCE, Judge
from inference.judgement import Content, Judgement
from inference.reposts import Reposts
from inference.settings import InferenceSettings
from inference.timing import Stopwatch
from memedetox.inputs import for_one_post
from memedetox.startup import ensure_bundle, load_settings
from streams.media.library import Library
from streams.messages import Cleaned, Verdict
from streams.outcomes import cleaned_of, judge_envelope, verdict_of
from streams.posts import Envelope, read_post
from streams.second_opinion import SecondOpinions, doubt_about
from streams.settings import StreamSettings


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    cleaned: Cleaned | None = None
    """Present if the action is `detox` and cleaning was asked for."""


@dataclass(frozen=True)
class Case:
    """A result with all that the report shows beside it."""

    post: Envelope
    result: Result
    findings: Mapping[int | None, Findings]


class Pipeline:
    """The worker's agents, one after the other, in this process."""

    def __init__(
        self, settings: InferenceSettings, stopwatch: Stopwatch | None = None, readings: Store | None = None
    ) -> None:
        self.judge = Judge(ensure_bundle(settings), settings, stopwatch)
        self.reposts = Reposts(settings.repost_cache_mb)
        self._threads = ThreadPoolExecutor(POSTS_AT_ONCE, "post")
        self.opinions = SecondOpinions(self.judge, readings or InMemory()) if settings.interpreter_url else None
        self._interpreting = threading.Semaphore(settings.interpreter_concurrency)

    @cached_property
    def cleaner(self) -> Cleaner:
        return Cleaner(self.judge)

    def run(self, posts: Iterable[Envelope], *, detox: bool) -> Iterator[Case]:
        """In order, while the next posts are already being judged."""
        ahead: deque[tuple[Envelope, Future[Verdict]]] = deque()
        for post in posts:
            ahead.append((post, self._threads.submit(self.classify, post)))
            while ahead and (ahead[0][1].done() or len(ahead) >= POSTS_AT_ONCE or _held(ahead) > limits.POST_BYTES):
                yield self._case(*ahead.popleft(), detox=detox)
        for post, verdict in ahead:
            yield self._case(post, verdict, detox=detox)

    def classify(self, post: Envelope) -> Verdict:
        judge = self.judge.for_post(post.metadata)
        outcome = judge_envelope(judge, post, self.reposts)
        verdict = verdict_of(judge, post, outcome, None)
        if not (self.opinions and (doubt := doubt_about(judge, post, outcome))):
            return verdict
        with self._interpreting:  # Files arrive all at once, so a deadline starts only with the meme's turn.
            until = time.monotonic() + judge.runtime.settings.interpreter_deadline
            return self.opinions.on(post, verdict, doubt, until)

    def _case(self, post: Envelope, coming: Future[Verdict], *, detox: bool) -> Case:
        verdict = coming.result()
        if not detox or verdict.action != "detox":
            return Case(post, Result(verdict), {})
        judge = self.judge.for_post(post.metadata)
        before = judge_envelope(judge, post)
        assert isinstance(post.content, Content) and isinstance(before, Judgement)
        cleaning = self.cleaner.under(judge).clean(post.content.text, before)
        return Case(post, Result(verdict, cleaned_of(verdict, post, verdict.scores, cleaning)), cleaning.findings)


def _held(ahead: Iterable[tuple[Envelope, object]]) -> int:
    return sum(len(data) for post, _ in ahead if isinstance(post.content, Content) for data in post.content.pictures)


class Moderator:
    """Loads the models once. Arguments override the `MEMEDETOX_*` settings of the same name.

    Raises `SetupError` if a setting, the policy or the bundle is wrong.
    """

    def __init__(
        self, *, policy: str | Path | None = None, bundle: str | Path | None = None, device: str | None = None
    ) -> None:
        self._pipeline = Pipeline(
            load_settings(InferenceSettings, policy=policy and str(policy), bundle=bundle, device=device)
        )
        self._library = Library(load_settings(StreamSettings))

    def moderate(self, post: Mapping[str, Any], *, detox: bool = True) -> Result:
        """`post` is as on the topic, but a picture's `data` may be bytes. A bad post gets an `error` verdict."""
        return next(self.moderate_many([post], detox=detox))

    def moderate_many(self, posts: Iterable[Mapping[str, Any]], *, detox: bool = True) -> Iterator[Result]:
        """One result for each post, in order, judged in batches."""
        messages = (json.dumps(dict(post), default=_as_json).encode() for post in posts)
        envelopes = (read_post(message, None, for_one_post(self._library.read)) for message in messages)
        return (case.result for case in self._pipeline.run(envelopes, detox=detox))


def _as_json(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | bytearray) else str(value)
