"""A policy's `words`: terms, patterns, and files of terms."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from inference.errors import SetupError
from inference.text.lists.lexicon import Lexicon, WordList
from inference.text.lists.terms import checked_term
from moderation.policy.rules import Policy
from moderation.text_files import ListContents, open_text

_COMMENT = re.compile(r"#(\s|$)")
_DOCUMENT = re.compile(
    r"""^<(?:!doctype\b|\?xml\b|html\b|!--\s)  # Anywhere, since a download may have been appended.
    |\A<[a-z][^>]*>.*(?:</[\w:]+>|/>)
    |\A<[a-z][\w:]*\s[^>]*/>
    |\A(?:\[\s*)?\{\s*["}]
    |\A\[\s*["\]]""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_FAILURES = "|".join(re.escape(status.phrase) for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
_ERROR_MESSAGE = re.compile(rf"\b(?:[45]\d\d|error|denied|upstream|null|{_FAILURES})\b", re.IGNORECASE)
_LINES_OF_ERROR = 3


class WordFile(NamedTuple):
    terms: list[str]
    contents: ListContents


def read_word_files(policy: Policy) -> dict[Path, WordFile]:
    """Read each file of terms that the policy names."""
    return {path: _read(path) for each in policy.words.values() for path in map(policy.beside, each.file)}


def lexicon_of(policy: Policy, files: Mapping[Path, WordFile]) -> Lexicon:
    lists = {
        name: WordList(
            [*each.terms, *(term for file in each.file for term in files[policy.beside(file)].terms)], each.patterns
        )
        for name, each in policy.words.items()
    }
    return Lexicon(lists, policy.allow_words)


def _read(file: Path) -> WordFile:
    """Read one term a line. A spreadsheet's quotes and empty cells are passed over."""
    with open_text(file) as opened:
        lines = [line.strip().strip(",;\t \0\ufeff") for line in opened]
    entries = {number: line for number, line in enumerate(lines, start=1) if line and not _COMMENT.match(line)}
    if _DOCUMENT.search("\n".join(entries.values())):
        raise SetupError(f"{file} holds HTML, XML or JSON, such as a server's error page: expected one term a line")
    terms = [_term(line, f"{file}, line {number}") for number, line in entries.items()]
    has_comment = any(map(_COMMENT.match, lines))
    if not terms:
        return WordFile(terms, "comments" if has_comment else "nothing")
    # A server's error in plain text, such as `404: Not Found`, reads as a term or two.
    is_error = not has_comment and len(terms) <= _LINES_OF_ERROR and _ERROR_MESSAGE.search(terms[0])
    return WordFile(terms, "error" if is_error else "entries")


def _term(line: str, place: str) -> str:
    try:
        if quoted := re.fullmatch(r'"([^"]*)"', line):
            return checked_term(quoted[1])
        if re.search(r"[,;\t|]", line):
            raise ValueError("expected one term a line. Put quotes around a term that holds , ; or |")
        return checked_term(line)
    except ValueError as error:
        raise SetupError(f"{place}: {error}") from None
