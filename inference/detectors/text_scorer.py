"""Scores a text, however long it is."""

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from inference.arrays import Array, sigmoid
from inference.budget import PIECE_TOKEN, TOKEN, UNMETERED, Budget
from inference.runtime.batching import Batcher
from inference.runtime.bundle import TEXT_OUTPUTS, older_text_graph
from inference.runtime.device import Runtime
from inference.runtime.gpu import Profile
from inference.scores import FORMULAS, WORDING_SCORES
from inference.text.asides import Aside, asides
from inference.text.identifiers import identifiers
from inference.text.lists.lexicon import NO_LEXICON, Lexicon, Matches
from inference.text.normalise import normalise
from inference.text.normalise_v1 import normalise_v1
from inference.text.pieces import pieces
from inference.text.tokens import Normalised

NORMALISERS: Mapping[int, Callable[[str], Normalised]] = {1: normalise_v1, 2: normalise}
"""Each version of the text model needs the normaliser that it was trained with."""
WINDOW = 96
OVERLAP = 32
_BATCH = 32
_PADDING = 3
_LIKE_LENGTH = 12
_SHORT = 8
"""A text of at most this many windows goes ahead of pictures."""
_DISCOUNTS = {"hate": (0, 0.3), "threat": (0, 0.3), "self_harm": (0.5, 1), "sexual": (2, 2), "personal_data": (2, 3)}
"""Taken off the logit of a sentence, and of a fragment. Each piece is one more chance of a false alarm."""
_DISCOUNTS_OF_RUDENESS = 3, 9
"""Rude words show in any company, and a few odd words alone can pass for them."""
PROFILE: Profile = dict.fromkeys(("ids", "mask"), ((1, 1), (8, 32), (_BATCH, WINDOW)))


@dataclass(frozen=True)
class ScoredText:
    written: str
    normalised: Normalised
    scores: dict[str, float]
    features: Array
    listed: Matches
    topics: Array | None = None
    """What the text is about, for judging it beside a picture. An earlier release's bundle gives none."""


class _Cut(NamedTuple):
    normalised: Normalised
    windows: list[list[int]]
    """All that the text model must read, starting with the whole text's."""
    whole: int
    """How many are the whole text's."""
    depths: list[int]
    """For each: 0 if it is of the whole text or a whole aside, 1 of a sentence, and 2 of a fragment."""
    asides: Sequence[tuple[Aside, Normalised]] = ()
    encoded: Sequence[tuple[Array, ...]] = ()
    """The text model's outputs for each window, if they are known already."""


def _padded(windows: Sequence[list[int]]) -> dict[str, Array]:
    width = max(map(len, windows))
    return {
        "ids": np.array([row + [0] * (width - len(row)) for row in windows]),
        "mask": np.array([[1] * len(row) + [0] * (width - len(row)) for row in windows]),
    }


def _prices(cut: _Cut) -> list[float]:
    return [(TOKEN if n < cut.whole else PIECE_TOKEN) * (len(ids) + _PADDING) for n, ids in enumerate(cut.windows)]


def _excused(scored: ScoredText, without_allowed: ScoredText | None) -> ScoredText:
    """Allowed words can only lower the scores for rudeness. They never excuse a threat or hate."""
    if without_allowed is None:
        return scored
    rude = (name for name in WORDING_SCORES if name in scored.scores)
    lower = {name: min(scored.scores[name], without_allowed.scores[name]) for name in rude}
    return replace(scored, scores=scored.scores | lower)


class TextScorer:
    def __init__(self, runtime: Runtime, older_version: int | None = None) -> None:
        """Load the bundle's own text model, or an older one that the bundle holds for a head."""
        version = older_version or runtime.bundle.manifest.text_version
        self._normalise, self._outputs = NORMALISERS[version], TEXT_OUTPUTS[version]
        name = older_text_graph(older_version) if older_version else "text"
        self._graph = runtime.graph(name, threads=1, profile=None if older_version else PROFILE)
        self._tokenizer = runtime.bundle.tokenizer("text")
        self._tokenizer.enable_truncation(WINDOW, stride=OVERLAP)
        self._graph.gives_back_past = _SHORT * WINDOW
        # A run costs a CPU as much as 20 tokens do, padding included, so only windows of like length go together.
        spread = WINDOW + 1 if runtime.gpu_shapes else _LIKE_LENGTH
        self._encoder = Batcher(runtime, "encode_text", self._encode, _BATCH, kind=lambda ids: len(ids) // spread)
        self._discounts = np.array([(0, *_DISCOUNTS.get(each, _DISCOUNTS_OF_RUDENESS)) for each in self._outputs]).T
        self.lexicon = NO_LEXICON
        self._read: Mapping[str, _Cut] = {}

    def under(self, lexicon: Lexicon) -> Self:
        """The same model, which also scores the lexicon's lists and does not count its allowed words as rude."""
        scorer = copy.copy(self)
        scorer.lexicon = lexicon
        return scorer

    def having_read(self, texts: Sequence[str]) -> Self:
        """The same model, after reading short texts in batches. `score_what_fits` reuses that."""
        cuts = {text: self._cut(text, True) for text in {*texts, *map(self.lexicon.without_allowed, texts)}}
        short = {text: cut for text, cut in cuts.items() if len(cut.windows) <= _SHORT}
        encoded = iter(self._encoder.map([ids for cut in short.values() for ids in cut.windows], urgent=True))
        scorer = copy.copy(self)
        scorer._read = {t: cut._replace(encoded=[next(encoded) for _ in cut.windows]) for t, cut in short.items()}
        return scorer

    def has_read(self, text: str) -> bool:
        return text in self._read

    def score(self, texts: Sequence[str], budget: Budget = UNMETERED, *, in_pieces: bool = False) -> list[ScoredText]:
        """A long text is read in overlapping windows and scores as its worst one. Raises `OverBudget`."""
        plain = {text: without for text in texts if (without := self.lexicon.without_allowed(text)) != text}
        scored = self._score_whole([*texts, *plain.values()], budget, in_pieces)
        excuses = dict(zip(plain, scored[len(texts) :], strict=True))
        return [_excused(each, excuses.get(each.written)) for each in scored[: len(texts)]]

    def score_what_fits(self, text: str, budget: Budget, *, in_pieces: bool = True) -> ScoredText:
        """If the whole text does not fit, the budget is left overdrawn. The text's start is read in any case."""
        scored, plain = self._score_start(text, budget, in_pieces), self.lexicon.without_allowed(text)
        return _excused(scored, self._score_start(plain, budget, in_pieces) if plain != text else None)

    def count(self, text: str) -> int:
        """Count a text's tokens. Those that two windows share count twice."""
        return sum(map(len, self._windows(text)))

    def _score_whole(self, texts: Sequence[str], budget: Budget, in_pieces: bool) -> list[ScoredText]:
        cuts = []
        for text in texts:
            cuts.append(self._cut(text, in_pieces))
            budget.spend(sum(_prices(cuts[-1])))
        encoded = iter(self._run([ids for cut in cuts for ids in cut.windows]))
        return [self._scored(t, cut, [next(encoded) for _ in cut.windows]) for t, cut in zip(texts, cuts, strict=True)]

    def _score_start(self, text: str, budget: Budget, in_pieces: bool) -> ScoredText:
        cut = self._read.get(text) or self._cut(text, in_pieces)
        windows: list[list[int]] = []
        for ids, price in zip(cut.windows, _prices(cut), strict=True):
            budget.charge(price)
            if budget.is_overdrawn and len(windows) >= _SHORT:
                break
            windows.append(ids)
        return self._scored(text, cut, cut.encoded or self._run(windows))

    def _cut(self, text: str, in_pieces: bool) -> _Cut:
        normalised = self._normalise(text)
        whole = self._windows(normalised.text())
        if not in_pieces:
            return _Cut(normalised, whole, len(whole), [0] * len(whole))
        found = asides(text, normalised)
        hidden = {each: self._normalise(each) for each in dict.fromkeys(aside.text for aside in found)}
        depths = {read.text(): 0 for read in hidden.values()}
        parts = {
            (1 + p.is_fragment, t[p.start : p.end])
            for t, n in {text: normalised, **hidden}.items()
            for p in pieces(t, n)
        }
        for depth, part in sorted(parts):
            # By itself, since it may be in another language than the text around it.
            depths.setdefault(self._normalise(part).text(), depth)
        rest = [(ids, depth) for read, depth in depths.items() for ids in self._windows(read)]
        windows, depth_of_each = zip(*((ids, 0) for ids in whole), *rest, strict=True)
        return _Cut(normalised, list(windows), len(whole), list(depth_of_each), [(a, hidden[a.text]) for a in found])

    def _windows(self, text: str) -> list[list[int]]:
        whole = self._tokenizer.encode(text)
        return [whole.ids, *(rest.ids for rest in whole.overflowing)]

    def _run(self, windows: Sequence[list[int]]) -> list[tuple[Array, ...]]:
        return self._encoder.map(windows, urgent=len(windows) <= _SHORT)

    def _scored(self, written: str, cut: _Cut, encoded: Sequence[tuple[Array, ...]]) -> ScoredText:
        """The scores are the highest of any window. The other outputs are the mean over the whole text's."""
        logits, *others = (np.array(each) for each in zip(*encoded, strict=True))
        logits = logits - self._discounts[cut.depths[: len(logits)]]
        features, *topics = (each[: cut.whole].mean(0) for each in others)
        values = sigmoid(logits.max(0)).tolist() if cut.normalised.tokens or cut.asides else [0.0] * len(self._outputs)
        scores = dict(zip(self._outputs, values, strict=True))
        # A formula may name a score that an older text model lacks.
        given = defaultdict(float, scores)
        scores |= {name: float(formula(written, given)) for name, formula in FORMULAS.items() if name not in scores}
        listed = dict(self.lexicon.listed(written, cut.normalised, cut.asides))
        if numbers := identifiers(written):
            listed["personal_data"] = numbers
        scores |= {name: float(bool(spans)) for name, spans in listed.items()}
        return ScoredText(written, cut.normalised, scores, features, listed, *topics)

    def _encode(self, windows: Sequence[list[int]]) -> list[tuple[Array, ...]]:
        """Each window's outputs."""
        return list(zip(*self._graph(**_padded(windows)), strict=True))
