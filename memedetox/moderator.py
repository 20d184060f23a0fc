"""Moderation from Python, with no broker."""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from inference.detox.cleaner import Cleaner
from inference.detox.locate import Findings
from inference.judge import Judge
from inference.judgement import Content, Judgement
from inference.settings import InferenceSettings
from memedetox.startup import ensure_bundle, load_settings
from streams.messages import Cleaned, Verdict
from streams.outcomes import cleaned_of, judge_posts, verdict_of
from streams.posts import Envelope, read_post

_BATCH = 8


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
    """The worker's two agents, one after the other, in this process."""

    def __init__(self, settings: InferenceSettings) -> None:
        self.judge = Judge(ensure_bundle(settings), settings)

    @cached_property
    def cleaner(self) -> Cleaner:
        return Cleaner(self.judge)

    def run(self, posts: Iterable[Envelope], *, detox: bool) -> Iterator[Case]:
        remaining = iter(posts)
        while batch := list(itertools.islice(remaining, _BATCH)):
            for post, outcome in zip(batch, judge_posts(self.judge, batch), strict=True):
                verdict = verdict_of(self.judge, post, outcome, None)
                if detox and verdict.action == "detox":
                    assert isinstance(post.content, Content) and isinstance(outcome, Judgement)
                    cleaning = self.cleaner.clean(post.content.text, outcome)
                    yield Case(
                        post, Result(verdict, cleaned_of(verdict, post, verdict.scores, cleaning)), cleaning.findings
                    )
                else:
                    yield Case(post, Result(verdict), {})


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

    def moderate(self, post: Mapping[str, Any], *, detox: bool = True) -> Result:
        """`post` is as on the topic, but a picture's `data` may be bytes. A bad post gets an `error` verdict."""
        return next(self.moderate_many([post], detox=detox))

    def moderate_many(self, posts: Iterable[Mapping[str, Any]], *, detox: bool = True) -> Iterator[Result]:
        """One result for each post, in order, judged in batches."""
        envelopes = (read_post(json.dumps(dict(post), default=_as_json).encode()) for post in posts)
        return (case.result for case in self._pipeline.run(envelopes, detox=detox))


def _as_json(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | bytearray) else str(value)
