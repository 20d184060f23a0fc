"""The project's training and evaluation sets: `<group>/<set>/<split>.jsonl` under one folder."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Corpus:
    root: Path

    def rows(self, name: str, split: str) -> list[Row]:
        """A split's rows, with `image` resolved to a path."""
        path = self.root / name / f"{split}.jsonl"
        with path.open(encoding="utf-8") as lines:
            rows: list[Row] = [json.loads(line) for line in lines]
        return [row | {"image": path.parent / row["image"]} if "image" in row else row for row in rows]

    def reporting_split(self, name: str) -> str:
        return "test" if (self.root / name / "test.jsonl").exists() else "val"

    def held_out_texts(self) -> set[str]:
        """Keys of every val and test sentence, so that no generated row repeats one by chance."""
        files = [path for path in self.root.glob("text/*/*.jsonl") if path.stem != "train"]
        rows = (row for path in files for row in self.rows(f"text/{path.parent.name}", path.stem))
        return {text_key(row["text"]) for row in rows if "text" in row}


def text_key(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def detokenise(text: str) -> str:
    """Undo a source's tokenisation, which a model would otherwise learn in place of the label."""
    text = re.sub(r" ?' ?(s|t|m|d|re|ve|ll)\b", r"'\1", text).replace(" n't", "n't")
    return re.sub(r" (?=[.,!?;:%)])|(?<=[($]) ", "", text)
