"""Finds whole words and phrases. The time does not depend on how many there are."""

from collections.abc import Iterable, Iterator, Sequence

from inference.text.lists.units import Unit, as_written

# The dictionary's cuts through Chinese are a guess, and a longer run of characters is seldom there by chance.
_SAFE_CHARACTERS = 3
_LONGEST_TERM = 200


def checked_term(term: str) -> str:
    """Raises `ValueError` if the term could never match, or would not match what its writer expects."""
    if len(term) > _LONGEST_TERM:
        raise ValueError(f"a term has at most {_LONGEST_TERM} characters")
    if not term.strip("-_ \t"):
        raise ValueError("a term needs a word")
    if term.startswith("*") or term.endswith("*"):
        raise ValueError("a term has no wildcards: put it under `patterns`, with \\w* for *")
    return term


def key_of(term: str) -> tuple[str, ...]:
    return (term.lower(),) if term.isascii() and term.isalpha() else tuple(unit.text for unit in as_written(term))


class Terms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._whole = set(map(key_of, terms))
        self._openings = {key[:length] for key in self._whole for length in range(1, len(key))}
        self.words = {word for key in self._whole for word in key}

    def find(self, units: Sequence[Unit]) -> Iterator[tuple[int, int]]:
        for index, first in enumerate(units):
            key: tuple[str, ...] = ()
            for last in map(units.__getitem__, range(index, len(units))):
                key += (last.text,)
                if key in self._whole and (len(key) >= _SAFE_CHARACTERS or (first.opens_word and last.closes_word)):
                    yield first.start, last.end
                if key not in self._openings:
                    break
