"""Our labels of real posts, which a language model gave. See README.md here."""

import csv
from pathlib import Path

DOUBTFUL = 0.5
Labels = dict[str, float]


def our_labels(name: str, split: str) -> dict[str, Labels]:
    """By row id, the scores that apply to each labelled post of a public set. A harmless post has none."""
    path = Path(__file__).with_name(f"{name}.csv")
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines()) if path.exists() else ()
    return {
        row["id"]: dict.fromkeys(row["doubtful"].split(), DOUBTFUL) | dict.fromkeys(row["clear"].split(), 1.0)
        for row in rows
        if row["split"] == split
    }
