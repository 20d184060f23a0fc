"""An operator's regular expressions. RE2 runs them, in a time that grows only in step with the text."""

from collections.abc import Iterator, Sequence

import re2

MOST_STEPS = 50_000
"""The size of a policy's compiled patterns. One pattern like `t\\.me/\\w+` takes about 15."""
_MOST_MATCHES = 100
_MOST_WORK = 200_000_000
# Chinese has no spaces, so any of its characters may stand next to a match.
_EDGE = r"[^\pL\pN\pM]|\p{Han}"
_OPTIONS = re2.Options()
_OPTIONS.case_sensitive, _OPTIONS.log_errors, _OPTIONS.never_capture = False, False, True


def checked_pattern(pattern: str) -> str:
    """Raises `ValueError` with the cause if it cannot be used."""
    try:
        compiled = re2.compile(pattern, _OPTIONS)
        Patterns([pattern])
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"not a pattern in RE2's syntax, which has no look-around or \\1: {cause}") from None
    if compiled.fullmatch(""):
        raise ValueError("the pattern matches an empty text, and so every post")
    return pattern


def steps_of(pattern: str) -> int:
    return int(re2.compile(pattern, _OPTIONS).programsize)


class Patterns:
    """A match never begins or ends inside a word."""

    def __init__(self, patterns: Sequence[str]) -> None:
        either = "|".join(f"(?:{each})" for each in patterns)
        self._regex = re2.compile(f"(?:^|{_EDGE})(?P<match>{either})(?:$|{_EDGE})", _OPTIONS)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Each search may read the rest of the text, so in a long one only the first matches are given."""
        position = 0
        for _ in range(min(_MOST_MATCHES, 1 + _MOST_WORK // (1 + len(text) * self._regex.programsize))):
            if not (found := self._regex.search(text, position)):
                return
            if found.end(1) > found.start(1):
                yield found.span(1)
            position = max(found.end(1), position + 1)
