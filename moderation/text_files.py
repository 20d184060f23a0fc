"""Opens a user's text file, and names the cause if it cannot be read."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TextIO

from inference.errors import SetupError

ListContents = Literal["entries", "comments", "nothing", "error"]
"""What a list's file holds. Only `comments` shows that it was left empty on purpose.

`error` is a few terms that read like a server's error message.
"""


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8: save it as UTF-8") from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}") from None


def dumped_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The messages in a dump of a topic, each with its line's number."""
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            if line.strip() not in {"", "NULL"}:  # kcat prints a tombstone as either.
                yield number, line


def first_fields(path: Path) -> set[str]:
    """The fields of a dump's first message, which tell what it is a dump of. There are none if it is not JSON."""
    try:
        first = json.loads(next((line for _, line in dumped_lines(path)), ""))
    except (ValueError, RecursionError):
        return set()
    return set(first) if isinstance(first, dict) else set()
