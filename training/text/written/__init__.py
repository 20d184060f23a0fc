"""Posts that a language model wrote and labelled, for the harms that the public sets lack. See README.md here."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel


class WrittenPost(BaseModel):
    kind: str
    language: str
    labels: list[str]
    text: str


def written_posts(split: Literal["train", "val", "test"]) -> list[WrittenPost]:
    with Path(__file__).with_name(f"{split}.jsonl").open(encoding="utf-8") as lines:
        return [WrittenPost.model_validate_json(line) for line in lines]
