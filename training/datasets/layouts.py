"""Finds a data set's rows and pictures: one table, a folder of tables, or a folder for each label."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from inference.errors import SetupError
from inference.pictures.decode import SUFFIXES
from training.datasets.reviews import holds_reviews, reviewed_posts
from training.datasets.tables import TableRow, read_table, read_text

_TABLES = {".jsonl", ".csv", ".tsv"}
_SPLITS = {"train": r"train(ing)?", "val": r"val|valid|validation|dev", "test": r"test(ing)?"}
_NO_LABEL = re.compile(r"nan|#n/a|#[a-z/0]+[!?]")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_SAME_LABEL = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class Sample:
    """`text` is what the picture says or, with no picture, the post. A picture without it is read by OCR."""

    id: str
    label: str
    text: str | None = None
    image: Path | None = None
    split: str | None = None
    groups: Mapping[str, str] = field(default_factory=dict)
    interpretation: str | None = None


def plain_label(label: object) -> str:
    text = " ".join(str(label).casefold().split())
    with contextlib.suppress(ValueError):
        text = f"{float(text):g}"
    return _SAME_LABEL.get(text, text)


def read_dataset(path: Path, label_column: str | None = None) -> list[Sample]:
    if not path.exists():
        raise SetupError(f"{path} does not exist")
    if holds_reviews(path):
        if reviewed := [Sample(*fields) for fields in reviewed_posts(path, label_column)]:
            return reviewed
        raise SetupError(f"No review in {path} can be used")
    files = [path] if path.is_file() else [*path.glob("*"), *path.glob("*/*")]
    tables = sorted(file for file in files if (file.suffix.lower() in _TABLES or file == path) and _is_visible(file))
    pictures = _Pictures(path.parent if path.is_file() else path)
    samples = [sample for table in tables for sample in _from_table(table, pictures, label_column)]
    samples = samples if tables else list(_from_folders(path))
    if not samples:
        raise SetupError(
            f"No labelled posts in {path}: it needs a label column, or a folder of pictures for each label"
        )
    # Hateful Memes lists some memes in both its seen and unseen dev files.
    return list({(s.image, s.text, s.label, s.split, s.groups.get("functionality")): s for s in samples}.values())


def _is_visible(file: Path) -> bool:
    return not file.name.startswith(".")


def _split_named(*names: str) -> str | None:
    words = [word for name in names for word in re.findall(r"[a-z]+", name.casefold())]
    return next((split for word in words for split, pattern in _SPLITS.items() if re.fullmatch(pattern, word)), None)


@dataclass
class _Pictures:
    root: Path

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.root.rglob("*"):
            found[path.name.casefold()].append(path)
        return found

    def find(self, name: str, table: Path, where: str) -> Path:
        """Beside the table or, since the public sets give bare names, in whichever folder has it."""
        direct = table.parent / name.replace("\\", "/")
        matches = [direct] if direct.is_file() else self._by_name.get(direct.name.casefold(), [])
        if len(matches) != 1:
            raise SetupError(f"{where}: {'several pictures are' if matches else 'no picture is'} named {name}")
        return matches[0]


def _from_table(table: Path, pictures: _Pictures, label_column: str | None) -> Iterator[Sample]:
    rows = list(read_table(table, label_column))
    file_split = _split_named(table.stem, "" if table.parent == pictures.root else table.parent.name)
    if all(row["label"] is None for _, row in rows):
        rows = _with_separate_labels(rows, pictures.root) if file_split == "test" else []
    for number, row in rows:
        where = f"{table}, line {number}"
        if row["label"] is None or not (row["image"] or row["text"]):
            raise SetupError(f"{where}: the row has no {'label' if row['label'] is None else 'text and no image'}")
        if _NO_LABEL.fullmatch(plain_label(row["label"])):
            raise SetupError(f"{where}: the label is a spreadsheet's error, or not a number")
        if number == rows[-1][0] and not row.get("split") and _TOTAL.fullmatch(str(row["text"] or row["image"])):
            raise SetupError(f"{where} looks like a total, not a post: delete it")
        split = _split_named(str(row["split"])) if row.get("split") else file_split
        if row.get("split") and not split:
            raise SetupError(f"{where}: the split must be train, val or test")
        yield Sample(
            id=str(row.get("id") or row["image"] or f"{table.name}:{number}"),
            label=plain_label(row["label"]),
            text=None if row["text"] is None else str(row["text"]),
            image=pictures.find(str(row["image"]), table, where) if row["image"] else None,
            split=split,
            groups={
                name: row[name] for name in ("functionality", "target") if isinstance(row.get(name), str) and row[name]
            },
        )


def _with_separate_labels(rows: list[tuple[int, TableRow]], root: Path) -> list[tuple[int, TableRow]]:
    """MAMI keeps its test labels in a file of their own. Other test files have none, and are left out."""
    lines = [line.split() for path in root.rglob("test_labels.txt") for line in read_text(path).splitlines()]
    labels = {cells[0]: cells[1] for cells in lines if len(cells) > 1}
    return [(number, row | {"label": labels.get(row["image"])}) for number, row in rows] if labels else []


def _from_folders(root: Path) -> Iterator[Sample]:
    """`label/picture` or `split/label/picture`."""
    for path in sorted(root.rglob("*")):
        *folders, _ = path.relative_to(root).parts
        if path.suffix.lower() in SUFFIXES and folders and _is_visible(path):
            split = _split_named(folders[0]) if len(folders) > 1 else None
            yield Sample(str(path.relative_to(root)), plain_label(folders[bool(split)]), image=path, split=split)
