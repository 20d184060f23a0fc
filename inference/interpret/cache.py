"""Where interpretations are kept, by content, model and prompt."""

import contextlib
import threading
from pathlib import Path
from typing import Protocol

from cachetools import LRUCache
from pydantic import BaseModel, ValidationError

_MOST_IN_MEMORY = 10_000


class Description(BaseModel):
    caption: str
    text: str
    says: float | None = None
    """How likely the interpreter finds it that the meme breaks the policy, if it was asked and answered."""


class DescriptionCache(Protocol):
    def get(self, key: str) -> Description | None: ...

    def put(self, key: str, description: Description) -> None: ...


class MemoryCache:
    """For a service: it is bounded, and leaves nothing of a deleted post on a disk."""

    def __init__(self) -> None:
        self._descriptions: LRUCache[str, Description] = LRUCache(_MOST_IN_MEMORY)
        self._lock = threading.Lock()

    def get(self, key: str) -> Description | None:
        with self._lock:
            return self._descriptions.get(key)

    def put(self, key: str, description: Description) -> None:
        with self._lock:
            self._descriptions[key] = description


class DiskCache:
    """For commands, which go on where an earlier run stopped."""

    def __init__(self, cache_dir: Path) -> None:
        self._folder = cache_dir / "interpretations"

    def get(self, key: str) -> Description | None:
        try:
            return Description.model_validate_json((self._folder / f"{key}.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def put(self, key: str, description: Description) -> None:
        """A disk that is full or read-only costs time on the next run, and no more. A torn file reads as none."""
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / f"{key}.json").write_text(description.model_dump_json(), encoding="utf-8")
