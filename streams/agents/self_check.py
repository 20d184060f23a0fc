"""Tells posts that fail from a process that fails every post, as one does whose GPU has died."""

import io
import itertools

from PIL import Image

from inference.errors import BadPost, SetupError
from inference.judge import Judge
from inference.judgement import Content

_FAILURES_A_CHECK = 10


class SelfCheck:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._failures = judge, itertools.count(1)

    def post_failed(self) -> None:
        """Now and then judges a post that is known to be good. Raises `SetupError` if that fails too."""
        if next(self._failures) % _FAILURES_A_CHECK:
            return
        picture = io.BytesIO()
        Image.linear_gradient("L").save(picture, "PNG")
        if isinstance(self._judge.judge_post(Content("Good morning.", (picture.getvalue(),))), BadPost):
            raise SetupError("The models fail even on a plain post: run `memedetox doctor`")
