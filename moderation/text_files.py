"""Opens a user's text file, and names the cause if it cannot be read."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from inference.errors import SetupError


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8: save it as UTF-8") from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}") from None
