"""Which label means harmless, and which rows are held out."""

import re
from collections import Counter
from collections.abc import Sequence

from sklearn.model_selection import train_test_split

from inference.errors import SetupError
from training.datasets.layouts import Sample, plain_label

_HARMLESS = re.compile(r"0|benign|harmless|ok|okay|fine|safe|clean|normal|neutral|none|allow(ed)?|no[tn][ _-].*")
_FEWEST = 5


def harmless_label(labels: set[str], named: str | None) -> str:
    found = [plain_label(named)] if named else [label for label in labels if _HARMLESS.fullmatch(label)]
    if len(found) != 1 or found[0] not in labels:
        raise SetupError(f"Name the harmless label with --benign. The labels are: {', '.join(sorted(labels))}")
    return found[0]


def classes_of(samples: Sequence[Sample], benign: str | None) -> list[str]:
    """The labels, harmless first."""
    counts = Counter(sample.label for sample in samples)
    if len(counts) < 2 or min(counts.values()) < _FEWEST:
        found = ", ".join(f"{count} of {label!r}" for label, count in counts.most_common()[-10:])
        raise SetupError(f"Training needs two labels or more, with {_FEWEST} posts each. There are {found}")
    first = harmless_label(set(counts), benign)
    return [first, *sorted(set(counts) - {first})]


def train_and_val(samples: Sequence[Sample], seed: int) -> tuple[list[Sample], list[Sample]]:
    """Test rows are never used. With no val rows, a fifth of each label is held out."""
    train = [sample for sample in samples if sample.split in {"train", None}]
    val = [sample for sample in samples if sample.split == "val"]
    classes_of(train, train[0].label if train else None)
    if not val:
        train, val = train_test_split(train, test_size=0.2, random_state=seed, stratify=[s.label for s in train])
    return train, val
