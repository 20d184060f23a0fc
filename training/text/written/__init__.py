"""Posts that a language model wrote and labelled, for the harms that the public sets lack. See README.md here."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

_EDIT = re.compile(r"\{([^|]*)\|([^}]*)\}")


class WrittenPost(BaseModel):
    kind: str
    language: str
    labels: list[str]
    text: str


def written_posts(split: Literal["train", "val", "test"]) -> list[WrittenPost]:
    return [WrittenPost.model_validate_json(line) for line in _lines(f"{split}.jsonl")]


def written_rewrites() -> list[tuple[str, str]]:
    """Rude posts with their rude phrases in [brackets], each with its polite form."""
    return [(_EDIT.sub(r"\1", line), _EDIT.sub(r"\2", line)) for line in _lines("rewrites.txt")]


def rude_test_posts() -> list[str]:
    return _lines("rude-test.txt")


def _lines(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
