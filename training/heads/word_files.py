"""Hate Me Not's word lists, from files that the user names."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from inference.errors import SetupError
from inference.languages import hindi
from inference.text.tokens import Normalised
from inference.text.vocabulary import UNKNOWN, Vocabulary
from training.datasets.tables import read_text


def build_vocabulary(texts: Sequence[Normalised], stop_words: Path | None, dictionary: Path | None) -> Vocabulary:
    """The words that occur twice or more."""
    vocabulary = Vocabulary(
        stop_words=set(map(hindi.romanise, re.findall(r"[^\s,;]+", read_text(stop_words).lower())))
        if stop_words
        else set(),
        translations=dict(_translations(dictionary)) if dictionary else {},
    )
    counts = Counter(word for text in texts for word in vocabulary.words(text))
    frequent = sorted(word for word, count in counts.items() if count > 1)
    vocabulary.ids = {word: number for number, word in enumerate(frequent, start=UNKNOWN + 1)}
    return vocabulary


def _translations(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path).lower().splitlines(), start=1):
        cells = re.split(r"[\s,;]+", line.strip(), maxsplit=1)
        if len(cells) == 2:
            yield hindi.sound_key(hindi.romanise(cells[0])), cells[1]
        elif line.strip():
            raise SetupError(f"{path}, line {number}: give a Hindi word and then its English")


def read_vectors(path: Path, ids: Mapping[str, int]) -> dict[int, Tensor]:
    """From the text format of GloVe, word2vec and fastText, which may be gigabytes: it is read line by line."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            rows = (line.split() for line in lines if line.partition(" ")[0] in ids)
            vectors = {ids[word]: torch.tensor([float(value) for value in values]) for word, *values in rows}
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read word vectors from {path}: {error}") from None
    if len({len(vector) for vector in vectors.values()}) != 1:
        raise SetupError(f"{path} must have lines of a word and its numbers, all of one length, for words in the posts")
    return vectors
