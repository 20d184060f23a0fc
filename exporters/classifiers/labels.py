"""Finds which of a classifier's labels the operator means."""

import difflib
import re
from collections.abc import Sequence

from inference.errors import SetupError

_HARMLESS = re.compile(
    r"(label_)?0|benign|harmless|ok|safe|sfw|clean|normal|neutral|none|ham|no[tn]?[ _-].*|no[tn](toxic|hate)"
)
_MOST_LISTED = 20


def choose_labels(source: str, names: Sequence[str], asked: str, *, multi_label: bool) -> list[int]:
    """Return the indices of the labels in `asked`, or with none asked, of all but the harmless ones."""
    words = [word for word in _words(asked) if word]
    if not words:
        chosen = {index for index, name in enumerate(names) if not _HARMLESS.fullmatch(name.casefold())}
        if multi_label and names[0].casefold() == "label_0":  # Unnamed, and no more harmless than the others.
            chosen.add(0)
        # Among many labels, one such as ImageNet's `safe` only sounds harmless.
        if not chosen or (not multi_label and (len(chosen) == len(names) or len(names) > _MOST_LISTED)):
            raise SetupError(f"Name the labels of {source} that should score, as {source}:LABEL. {_listed(names)}")
        return sorted(chosen)
    chosen = set()
    while words:
        index, used = _first_label(source, names, words)
        chosen.add(index)
        words = words[used:]
    if len(chosen) == len(names) and not multi_label:
        raise SetupError(f"The labels of {source} add up to 1, so with all of them every post would score 1")
    return sorted(chosen)


def _first_label(source: str, names: Sequence[str], words: list[str]) -> tuple[int, int]:
    """Return the label that the words start with, and how many of them name it.

    A label may be a list of names for one thing, as `tabby, tabby cat` is. Any one of them will do.
    """
    lists, word = [_words(name) for name in names], words[0]
    used = max((len(each) for each in lists if words[: len(each)] == each), default=0)
    found = [index for index, each in enumerate(lists) if (each == words[:used] if used else word in each)]
    if len(found) > 1:
        choices = "; ".join(f"{index} for {names[index]}" for index in found)
        raise SetupError(f"{source} has several labels named {word}. Give an index: {choices}")
    if found:
        return found[0], used or 1
    if word.isdecimal() and int(word) < len(names):
        return int(word), 1
    close = difflib.get_close_matches(word, [name for each in lists for name in each])
    hint = f" Did you mean {' or '.join(close)}?" if close and len(names) > _MOST_LISTED else ""
    raise SetupError(f"{source} has no label {word}.{hint} {_listed(names)}")


def _words(listed: str) -> list[str]:
    return [word.strip().casefold() for word in listed.split(",")]


def _listed(names: Sequence[str]) -> str:
    more = f"; and {len(names) - _MOST_LISTED} more, in its config.json" if len(names) > _MOST_LISTED else ""
    return f"Its labels are: {'; '.join(f'{index} {name}' for index, name in enumerate(names[:_MOST_LISTED]))}{more}"
