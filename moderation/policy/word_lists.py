"""A policy's `words`: terms, patterns, and files of terms."""

import re
from collections.abc import Iterator
from pathlib import Path

from inference.errors import SetupError
from inference.text.lists.lexicon import Lexicon, WordList
from inference.text.lists.terms import checked_term
from moderation.policy.rules import Policy
from moderation.text_files import open_text


def lexicon_of(policy: Policy) -> Lexicon:
    lists = {
        name: WordList(
            [*each.terms, *(term for file in each.file for term in _terms_in(policy.beside(file)))], each.patterns
        )
        for name, each in policy.words.items()
    }
    return Lexicon(lists, policy.allow_words)


def _terms_in(file: Path) -> Iterator[str]:
    """One a line. A spreadsheet's quotes and empty cells are passed over."""
    with open_text(file) as lines:
        for number, line in enumerate(lines, start=1):
            term = line.strip().strip(",;\t \ufeff")
            if not term or re.match(r"#(\s|$)", term):
                continue
            try:
                if quoted := re.fullmatch(r'"([^"]*)"', term):
                    term = quoted[1]
                elif re.search(r"[,;\t|]", term):
                    raise ValueError("expected one term a line. Put quotes around a term that holds , ; or |")
                yield checked_term(term)
            except ValueError as error:
                raise SetupError(f"{file}, line {number}: {error}") from None
