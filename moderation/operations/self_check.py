"""Tells posts that fail from a process that fails every post, as one does whose GPU has died."""

import io
import itertools

from PIL import Image

from inference.errors import BadPost, SetupError
from moderation.posts.reading import Content, ReceivedPost
from moderation.service import ModerationService

INTERNAL_ERROR = BadPost("internal_error", "the worker met an error that it did not expect: its log says where")
_FAILURES_A_CHECK = 10


class SelfCheck:
    def __init__(self, service: ModerationService) -> None:
        self._service, self._failures = service, itertools.count(1)

    def post_failed(self) -> None:
        """Count a failure, and at every tenth judge a post known to be good. Raises `SetupError` if that fails too."""
        if next(self._failures) % _FAILURES_A_CHECK:
            return
        picture = io.BytesIO()
        Image.linear_gradient("L").save(picture, "PNG")
        plain = ReceivedPost(Content("Good morning.", (picture.getvalue(),)))
        if isinstance(self._service.examine(plain), BadPost):
            raise SetupError("The models fail even on a plain post: run `memedetox doctor`")
