"""The three kinds of error. A bad post gets an error verdict, an outage is waited for, and a setup error stops us."""

from pydantic import ValidationError


class BadPost(Exception):  # noqa: N818
    """The post cannot be judged, now or later. The message names the cause and never quotes the post."""

    def __init__(self, code: str, message: str, media: int | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.media = code, message, media


class DependencyDown(Exception):  # noqa: N818
    """A server that we depend on did not answer in the time allowed."""


class SetupError(Exception):
    """A setting, policy, bundle or input file is wrong. The message says how to mend it."""


def summarise(error: ValidationError) -> str:
    """Say in one line which fields are wrong and why. Their values are left out: they may be users' text or secrets."""
    problems = [
        (".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, "))
        for problem in error.errors(include_input=False)[:3]
    ]
    return "; ".join(f"{where}: {what}" if where else what for where, what in problems)
