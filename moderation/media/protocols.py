"""What every kind of media source and store promises."""

from typing import Protocol

from pydantic import AnyUrl

from inference.errors import BadPost


class MediaReader(Protocol):
    def read(self, url: AnyUrl, most: int) -> bytes:
        """The file, if the operator listed its place. Called from many threads, and returns in a bounded time.

        Raises `TooLarge` before holding much over `most` bytes, `DependencyDown` for what a later try may mend,
        and `BadPost` for the rest. No message quotes the URL, which may hold a signature.
        """


class MediaWriter(Protocol):
    def write(self, url: AnyUrl, data: bytes, media_type: str) -> None:
        """Whole or not at all. Raises `DependencyDown`."""

    def delete_under(self, url: AnyUrl) -> None:
        """Everything in a folder, which need not exist. Raises `DependencyDown`."""


class TooLarge(Exception):  # noqa: N818
    pass


def forbidden(what: str) -> BadPost:
    return BadPost("media_forbidden", what)


def not_found() -> BadPost:
    return BadPost("media_not_found", "there is no file at the URL")
