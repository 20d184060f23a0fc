"""Scores a text, however long it is."""

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from inference.arrays import Array, sigmoid
from inference.budget import TOKEN, UNMETERED, Budget
from inference.detectors.screen import GRAPH as SCREEN_GRAPH
from inference.detectors.screen import Screen, is_plain_english
from inference.runtime.batching import Batcher
from inference.runtime.bundle import TEXT_OUTPUTS, older_text_graph
from inference.runtime.device import Runtime
from inference.runtime.gpu import Profile
from inference.scores import FORMULAS, WORDING_SCORES
from inference.text.lists.lexicon import NO_LEXICON, Lexicon, Matches
from inference.text.normalise import normalise
from inference.text.normalise_v1 import normalise_v1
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
    encoded: Sequence[Array] = ()
    """The text model's outputs, or the screen's estimate of them, if they are known already."""


def _padded(windows: Sequence[list[int]]) -> dict[str, Array]:
    width = max(map(len, windows))
    return {
        "ids": np.array([row + [0] * (width - len(row)) for row in windows]),
        "mask": np.array([[1] * len(row) + [0] * (width - len(row)) for row in windows]),
    }


def _price(ids: Sequence[int]) -> float:
    return TOKEN * (len(ids) + _PADDING)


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
        screens = runtime.settings.text_screen and runtime.bundle.has_graph(SCREEN_GRAPH) and not older_version
        self._screen = Screen(runtime.bundle) if screens else None
        self.lexicon = NO_LEXICON
        self._read: Mapping[str, _Cut] = {}

    def under(self, lexicon: Lexicon) -> Self:
        """The same model, which also scores the lexicon's lists and does not count its allowed words as rude."""
        scorer = copy.copy(self)
        scorer.lexicon = lexicon
        return scorer

    def having_read(self, texts: Sequence[str], *, screened: bool) -> Self:
        """The same model, after reading in batches those texts that fit one window. `score_what_fits` reuses that."""
        wanted = list({*texts, *map(self.lexicon.without_allowed, texts)})
        cuts = zip(wanted, self._look(wanted, screened), strict=True)
        read = {text: cut for text, cut in cuts if len(cut.windows) == 1}
        doubted = [text for text, cut in read.items() if not cut.encoded]
        encoded = self._encoder.map([read[text].windows[0] for text in doubted], urgent=True)
        scorer = copy.copy(self)
        scorer._read = read | {t: read[t]._replace(encoded=each) for t, each in zip(doubted, encoded, strict=True)}
        return scorer

    def has_read(self, text: str) -> bool:
        return text in self._read

    def score(self, texts: Sequence[str], budget: Budget = UNMETERED) -> list[ScoredText]:
        """A long text is read in overlapping windows and scores as its worst one. Raises `OverBudget`."""
        plain = {text: without for text in texts if (without := self.lexicon.without_allowed(text)) != text}
        scored = self._score_whole([*texts, *plain.values()], budget)
        excuses = dict(zip(plain, scored[len(texts) :], strict=True))
        return [_excused(each, excuses.get(each.written)) for each in scored[: len(texts)]]

    def score_what_fits(self, text: str, budget: Budget, *, screened: bool = False) -> ScoredText:
        """If the whole text does not fit, the budget is left overdrawn. The text's start is read in any case.

        A text that the screen passes has no features.
        """
        scored, plain = self._score_start(text, budget, screened), self.lexicon.without_allowed(text)
        return _excused(scored, self._score_start(plain, budget, screened) if plain != text else None)

    def count(self, text: str) -> int:
        """Count a text's tokens. Those that two windows share count twice."""
        return sum(map(len, self._windows(text)))

    def _score_whole(self, texts: Sequence[str], budget: Budget) -> list[ScoredText]:
        cuts = []
        for text in texts:
            cuts.append(self._cut(text))
            budget.spend(sum(map(_price, cuts[-1].windows)))
        encoded = self._run([cut.windows for cut in cuts])
        return [self._scored(text, cut.normalised, each) for text, cut, each in zip(texts, cuts, encoded, strict=True)]

    def _score_start(self, text: str, budget: Budget, screened: bool) -> ScoredText:
        normalised, every, encoded = self._read.get(text) or self._look([text], screened)[0]
        windows: list[list[int]] = []
        for ids in every:
            budget.charge(_price(ids))
            if budget.is_overdrawn and len(windows) >= _SHORT:
                break
            windows.append(ids)
        return self._scored(text, normalised, encoded or self._run([windows])[0])

    def _cut(self, text: str) -> _Cut:
        normalised = self._normalise(text)
        return _Cut(normalised, self._windows(normalised.text()))

    def _look(self, texts: Sequence[str], screened: bool) -> list[_Cut]:
        cuts = list(map(self._cut, texts))
        if not (screened and self._screen):
            return cuts
        plain = [
            n for n, cut in enumerate(cuts) if len(cut.windows) == 1 and is_plain_english(texts[n], cut.normalised)
        ]
        estimates = self._screen.logits(**_padded([cuts[n].windows[0] for n in plain])) if plain else []
        for n, logits in zip(plain, estimates, strict=True):
            cuts[n] = cuts[n]._replace(encoded=() if logits is None else (logits, np.empty(0)))
        return cuts

    def _windows(self, text: str) -> list[list[int]]:
        whole = self._tokenizer.encode(text)
        return [whole.ids, *(rest.ids for rest in whole.overflowing)]

    def _run(self, windows: Sequence[Sequence[list[int]]]) -> list[list[Array]]:
        """For each text, the highest logits of its windows, and the mean of each other output."""
        flat = [ids for text in windows for ids in text]
        encoded = iter(self._encoder.map(flat, urgent=len(flat) <= _SHORT))
        by_text = [zip(*[next(encoded) for _ in text], strict=True) for text in windows]
        return [[np.max(logits, 0), *(np.mean(each, 0) for each in others)] for logits, *others in by_text]

    def _scored(self, written: str, normalised: Normalised, encoded: Sequence[Array]) -> ScoredText:
        logits, features, *topics = encoded
        values = sigmoid(logits).tolist() if normalised.tokens else [0.0] * len(logits)
        scores = dict(zip(self._outputs, values, strict=True))
        # A formula may name a score that an older text model lacks.
        given = defaultdict(float, scores)
        scores |= {name: float(formula(written, given)) for name, formula in FORMULAS.items() if name not in scores}
        listed = self.lexicon.listed(written, normalised)
        scores |= {name: float(bool(spans)) for name, spans in listed.items()}
        return ScoredText(written, normalised, scores, features, listed, *topics)

    def _encode(self, windows: Sequence[list[int]]) -> list[tuple[Array, ...]]:
        """Each window's outputs."""
        return list(zip(*self._graph(**_padded(windows)), strict=True))
