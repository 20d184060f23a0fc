"""Three kinds of error, with three fates."""


class BadPost(Exception):  # noqa: N818
    """The post cannot be judged, now or later. The message names the cause and never quotes the post."""

    def __init__(self, code: str, message: str, media: int | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.media = code, message, media


class DependencyDown(Exception):  # noqa: N818
    """A server that we depend on did not answer in the time allowed."""


class SetupError(Exception):
    """A setting, policy, bundle or input file is wrong. The message says how to mend it."""
