"""All of a policy's words together: where a text has a listed word, and where an allowed one."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from inference.text.asides import Aside
from inference.text.lists.digits import DigitSpellings
from inference.text.lists.patterns import Patterns
from inference.text.lists.terms import Terms
from inference.text.lists.units import Unit, as_the_model_reads, as_written, undisguised
from inference.text.tokens import Normalised, Span, joined
from inference.text.unmask import unmask

PREFIX = "words."
Matches = Mapping[str, Sequence[Span]]
"""By each list's score, the places that match it."""


class WordList(NamedTuple):
    terms: Sequence[str]
    patterns: Sequence[str]


class Lexicon:
    def __init__(self, lists: Mapping[str, WordList], allowed: Sequence[str]) -> None:
        self.digest = hashlib.sha256(json.dumps([lists, allowed]).encode()).hexdigest()
        self._terms = {PREFIX + name: Terms(each.terms) for name, each in lists.items()}
        self.scores = list(self._terms)
        self._patterns = {PREFIX + name: Patterns(each.patterns) for name, each in lists.items() if each.patterns}
        self._words = {word for terms in self._terms.values() for word in terms.words}
        self._digits = DigitSpellings(self._words)
        self._allowed = Terms(allowed)
        self._in_any_case = Terms(term for term in allowed if term == term.lower())
        self._with_capitals = set(allowed)

    def listed(self, text: str, normalised: Normalised, asides: Iterable[tuple[Aside, Normalised]] = ()) -> Matches:
        """Find the listed words. For one in an aside, such as a link's path, the place is the whole aside's."""
        if not self._terms:
            return {}
        found = self._listed(text, normalised)
        for aside, read in sorted(asides, key=lambda each: each[0].end - each[0].start):
            for name, inside in self._listed(aside.text, read).items():
                if inside and not any(aside.start <= start < aside.end for start, _ in found[name]):
                    found[name] = joined([*found[name], (aside.start, aside.end)])
        return found

    def _listed(self, text: str, normalised: Normalised) -> dict[str, list[Span]]:
        readings = as_the_model_reads(text, normalised), undisguised(text, self._words, self._digits)
        found = {name: [s for units in readings for s in terms.find(units)] for name, terms in self._terms.items()}
        for name, patterns in self._patterns.items():
            found[name] += [*patterns.find(unmask(text)), *_in_units(patterns, readings[0], text)]
        return {name: joined(spans) for name, spans in found.items()}

    def allowed(self, text: str) -> list[Span]:
        """A term with a capital matches only as it is written, so `Dick` does not excuse `DICK`."""
        if not self._allowed.words:
            return []
        units = as_written(text)
        exact = ((a, b) for a, b in self._allowed.find(units) if " ".join(text[a:b].split()) in self._with_capitals)
        return joined([*exact, *self._in_any_case.find(units)])

    def without_allowed(self, text: str) -> str:
        """Put a plain name or noun in the place of each allowed word."""
        for start, end in reversed(self.allowed(text)):
            text = text[:start] + ("Sam" if text[start:end].istitle() else "item") + text[end:]
        return text


NO_LEXICON = Lexicon({}, [])


def _in_units(patterns: Patterns, units: Sequence[Unit], text: str) -> Iterator[Span]:
    """Match the text as the model reads it, and give the places in the original."""
    read, owners = "", list[Unit]()
    for unit in units:
        is_apart = bool(owners) and owners[-1].end != unit.start
        piece = " " * is_apart + unit.text
        read += piece
        owners += [unit] * len(piece)
    if read != text.lower():
        yield from ((owners[start].start, owners[end - 1].end) for start, end in patterns.find(read))
