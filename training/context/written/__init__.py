"""Captions that a language model wrote and labelled, each for one subject. See README.md here."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Confounder:
    language: str
    subject: str
    label: str
    """`hate`, `threat` or `none`, with that subject pictured."""
    text: str

    @property
    def is_harmful(self) -> bool:
        return self.label != "none"


def confounders(split: Literal["train", "test"]) -> list[Confounder]:
    lines = Path(__file__).with_name(f"{split}.tsv").read_text(encoding="utf-8").splitlines()
    return [Confounder(*line.split("\t")) for line in lines]
