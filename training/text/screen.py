"""Fits the screen to tell which English texts the text model would find plainly harmless."""

import random
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from exporters.hub import TEXT_ENCODER, pretrained
from exporters.modules.adapters import save_trained
from exporters.modules.screen_model import Screen
from inference.detectors.screen import LOWEST_THRESHOLD, is_plain_english
from inference.detectors.text_scorer import WINDOW
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION
from inference.text.normalise import normalise
from training.corpus import Corpus
from training.loop import batches_by_length, optimise, padded
from training.text.contrasts import Contrasts
from training.text.examples import Example, examples_of, from_written, reworded_examples
from training.text.mix import draw
from training.text.teacher import Teacher
from training.text.written import written_posts

_HARMFUL = {
    "dynahate": 9000, "latent_hatred": 1500, "measuring_hate_speech": 2500, "edos": 1000, "hatemoji": 2600,
    "paradetox": 5000, "toxic_spans": 2500, "convabuse": 300, "openai_moderation": 200,
}  # fmt: skip
_CHOSEN_ON = ("dynahate", "latent_hatred", "hatemoji", "paradetox", "toxic_spans", "measuring_hate_speech")
_LONGEST = 45
_EPOCHS = 4
_DROPPED = 0.12
_MOST_MISSED = 0.01
_OUTPUTS = TEXT_OUTPUTS[TEXT_VERSION]


@dataclass(frozen=True)
class _Row:
    ids: list[int]
    doubt: float
    scores: Sequence[float] = ()
    """The text model's, where it was asked."""


def _is_harmful(example: Example) -> bool:
    return any(astuple(example)[1:])


class _Rows:
    def __init__(self, teacher: Teacher) -> None:
        self._teacher, self._tokenizer = teacher, pretrained(AutoTokenizer, TEXT_ENCODER)

    def harmful(self, examples: Sequence[Example]) -> list[_Row]:
        return [_Row(self._ids(normalise(each.text).text()), 1.0) for each in examples]

    def taught(self, examples: Sequence[Example], *, plain_only: bool = False) -> list[_Row]:
        scored = self._teacher([each.text for each in examples])
        return [
            _Row(self._ids(each.normalised.text()), min(1.0, max(scores) / LOWEST_THRESHOLD) ** 2, scores)
            for each in scored
            if (scores := [each.scores[name] for name in _OUTPUTS])
            and (not plain_only or is_plain_english(each.written, each.normalised))
        ]

    def _ids(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer(text, truncation=True, max_length=WINDOW).input_ids
        return ids


def train_screen(corpus: Corpus, teacher: Teacher, out: Path, seed: int = 0) -> None:
    torch.manual_seed(seed)
    generator, rows = random.Random(seed), _Rows(teacher)
    written = [from_written(post) for post in written_posts("train") if post.language == "en"]
    written += reworded_examples(generator)
    sets = {name: list(filter(_is_harmful, examples_of(corpus, name, "train"))) for name in _HARMFUL}
    contrasts = Contrasts(generator, [each.text for each in sets["dynahate"]])
    public = [each for name, count in _HARMFUL.items() for each in draw(sets[name], count, _LONGEST, generator)]
    public += filter(_is_harmful, (contrasts.opinion() for _ in range(3000)))
    # The public sets have few threats, cries for help or addresses.
    common, scarce = rows.harmful(public), 3 * rows.harmful(list(filter(_is_harmful, written)))
    everyday = rows.taught(examples_of(corpus, "tweets", "train") + examples_of(corpus, "captions", "train"))
    twins = rows.taught([each for each in written if not _is_harmful(each)])
    harmless = [row for row in everyday if row.doubt < 0.1]

    def joined(row: _Row) -> _Row:
        """Harm must show beside everyday words too, or their style would be what is learnt."""
        first, second = generator.sample([row.ids, generator.choice(harmless).ids], 2)
        return _Row(first[:-1] + second[1:], row.doubt)

    def thinned(row: _Row) -> _Row:
        """With words left out, it learns to doubt a harmful sentence by more than its worst word."""
        first, *inner, last = row.ids
        return replace(row, ids=[first, *(id_ for id_ in inner if generator.random() > _DROPPED), last])

    batches = []
    for epoch in range(_EPOCHS):
        mix = 2 * everyday + twins + list(map(joined, generator.sample(harmless, len(harmless) // 2)))
        harmful = generator.sample(common, len(common) // 2) + scarce
        mix += [joined(row) if generator.random() < 0.25 else row for row in harmful]
        batches += batches_by_length(list(map(thinned, mix)), lambda row: len(row.ids), 128, seed + epoch)
    model = Screen(pretrained(AutoModel, TEXT_ENCODER).get_input_embeddings())
    optimise(model, batches, lambda batch: _loss(model, batch), rate=3e-3)

    val = [[from_written(post) for post in written_posts("val") if post.language == "en"]]
    val += [
        draw(list(filter(_is_harmful, examples_of(corpus, name, "val"))), 400, _LONGEST, generator)
        for name in _CHOSEN_ON
    ]
    bias = model.get_parameter("classify.3.bias")
    bias.data[0] -= min(_threshold(model, rows.taught(examples, plain_only=True)) for examples in val)
    save_trained(model, out)


def _loss(model: Screen, batch: Sequence[_Row]) -> Tensor:
    doubt, logits = model(*padded([row.ids for row in batch], 0))
    loss = nn.functional.binary_cross_entropy_with_logits(doubt, torch.tensor([row.doubt for row in batch]))
    taught = [number for number, row in enumerate(batch) if row.scores]
    if not taught:
        return loss
    wanted = torch.tensor([batch[number].scores for number in taught]).logit(1e-4)
    return loss + 0.05 * nn.functional.smooth_l1_loss(logits[taught], wanted)


@torch.no_grad()
def _threshold(model: Screen, rows: Sequence[_Row]) -> float:
    """The doubt under which lie hardly any of the texts that the text model flags."""
    doubts, _ = model(*padded([row.ids for row in rows if row.doubt == 1], 0))
    return float(np.quantile(doubts, _MOST_MISSED))
