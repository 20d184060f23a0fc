"""Moderation from Python, with no broker."""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from memedetox.startup import ensure_bundle, load_settings
from moderation.batches import in_order
from moderation.media.store import MediaStore
from moderation.posts.messages import Cleaned, Verdict
from moderation.posts.reading import read_post
from moderation.service import ModerationService
from moderation.settings import ModerationSettings


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    cleaned: Cleaned | None = None
    """Present if the action is `detox` and cleaning was asked for."""


class Moderator:
    """Loads the models once. Arguments override the `MEMEDETOX_*` settings of the same name.

    Raises `SetupError` if a setting, the policy or the bundle is wrong.
    """

    def __init__(
        self, *, policy: str | Path | None = None, bundle: str | Path | None = None, device: str | None = None
    ) -> None:
        settings = load_settings(ModerationSettings, policy=policy and str(policy), bundle=bundle, device=device)
        self._service = ModerationService.load(ensure_bundle(settings), settings)
        self._media = MediaStore(settings)

    def moderate(self, post: Mapping[str, Any], *, detox: bool = True) -> Result:
        """`post` is as on the topic, but a picture's `data` may be bytes. A bad post gets an `error` verdict."""
        (result,) = self.moderate_many([post], detox=detox)
        return result

    def moderate_many(self, posts: Iterable[Mapping[str, Any]], *, detox: bool = True) -> Iterator[Result]:
        """One result for each post, in order, judged in batches."""
        messages = (json.dumps(dict(post), default=_as_json).encode() for post in posts)
        received = (read_post(message, None, self._media.read) for message in messages)
        moderated = in_order(partial(self._service.moderate, detox=detox), received)
        return (Result(each.verdict, each.cleaned.record if each.cleaned else None) for each in moderated)


def _as_json(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | bytearray) else str(value)
