"""Rows from a CSV or JSON Lines file, with its columns named as we name them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from inference.errors import SetupError
from moderation.text_files import open_text

# Ours first; then the names in Hateful Memes, MAMI, Memotion and MIMIC. The first that a file has is used.
_ALIASES = {
    "image": ["image", "picture", "img", "filename", "imagename", "imagepath", "file", "path"],
    "text": ["text", "caption", "texttranscription", "textcorrected", "textocr", "ocr", "extractedtext"],
    "label": ["label", "class", "misogynous", "offensive", "misogyny"],
}
TableRow = dict[str, Any]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def read_table(path: Path, label_column: str | None = None) -> Iterator[tuple[int, TableRow]]:
    """Each row with its line number. `image`, `text` and `label` are there, if only as `None`."""
    aliases = _ALIASES | ({"label": [_plain(label_column)]} if label_column else {})
    rows = _json_rows(path) if path.suffix.lower() == ".jsonl" else _csv_rows(path, aliases)
    for number, row in rows:
        named = {_plain(name): value.strip() if isinstance(value, str) else value for name, value in row.items()}
        ours = {
            name: next((named[alias] for alias in names if alias in named), None) for name, names in aliases.items()
        }
        yield number, named | {name: None if value == "" else value for name, value in ours.items()}


def _json_rows(path: Path) -> Iterator[tuple[int, TableRow]]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            try:
                row = json.loads(line)
            except ValueError as error:
                raise SetupError(f"{path}, line {number}: not valid JSON: {error}") from None
            if not isinstance(row, dict):
                raise SetupError(f"{path}, line {number}: each line must be a JSON object")
            yield number, row


def _csv_rows(path: Path, aliases: Mapping[str, Sequence[str]]) -> Iterator[tuple[int, TableRow]]:
    """The header is the first line that names a column of content and another; the separator is the one it uses."""
    lines = io.StringIO(read_text(path)).readlines()
    content = {*aliases["image"], *aliases["text"]}
    for skipped, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [name for name in map(_plain, header) if name]
            if content & set(names) and len(names) > 1:
                if len(set(names)) < len(names):
                    raise SetupError(f"{path}, line {skipped + 1}: two columns have the same name")
                yield from _body(path, header, lines[skipped + 1 :], separator, skipped + 1)
                return
    raise SetupError(f"{path} has no header row: it needs the columns label, and text or image")


def _body(
    path: Path, header: list[str], lines: list[str], separator: str, offset: int
) -> Iterator[tuple[int, TableRow]]:
    # MAMI's tab-separated captions open quotes that they never close.
    unquoted = "texttranscription" in map(_plain, header) and separator == "\t"
    quoting = csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting, strict=True)  # type: ignore[arg-type]
    try:
        for cells in reader:
            number = offset + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise SetupError(f"{path}, line {number}: more cells than columns: quote text that holds {separator!r}")
            if any(cell.strip() for cell in cells) and cells != header:
                yield number, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise SetupError(f"{path}, line {offset + reader.line_num}: check the quotes: {error}") from None
