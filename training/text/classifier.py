"""Fits the adapter that gives the text scores."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoTokenizer

from exporters import sources
from exporters.hub import TEXT_ENCODER, pretrained
from exporters.modules.adapters import save_trained
from exporters.modules.text_model import TextClassifier
from inference.detectors.text_encoder import OVERLAP, WINDOW
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION
from inference.text.normalise import normalise
from training.corpus import Corpus
from training.loop import batches_by_length, bf16_if_fast, optimise, padded
from training.text.examples import Example
from training.text.mix import Mix
from training.text.targets import HIGHEST_OF, targets

_MOST_WINDOWS = 4
_Row = tuple[list[list[int]], dict[str, tuple[float, float]]]
"""A text's windows, and its targets."""


class Learner:
    """A model, and how it reads examples and is scored on them."""

    def __init__(self, model: TextClassifier, encoder: str, seed: int, batch_size: int = 32) -> None:
        self._model, self._seed, self._batch_size = model, seed, batch_size
        self._random, self._tokenizer = random.Random(seed), pretrained(AutoTokenizer, encoder)
        self._columns = {
            label: found
            for label in (*model.outputs, *HIGHEST_OF)
            if (found := [i for i, name in enumerate(model.outputs) if name in HIGHEST_OF.get(label, (label,))])
        }
        # On a CPU, the fused attention's backward pass takes a third of each step.
        model.encoder.set_attn_implementation("eager")

    def fit(self, passes: Sequence[Sequence[Example]], rate: float) -> None:
        batches: list[list[_Row]] = []
        for examples in passes:
            rows = [self._row(example) for example in examples]
            # Long posts are few and unlike the rest. In smaller batches they are spread over the whole pass.
            parts = [
                ([each for each in rows if len(each[0]) == 1], self._batch_size),
                ([each for each in rows if len(each[0]) > 1], self._batch_size // 4),
            ]
            drawn = [batch for part, size in parts for batch in batches_by_length(part, _length, size, self._seed)]
            batches += self._random.sample(drawn, len(drawn))
        optimise(self._model, batches, lambda batch: self._losses(batch).mean(), rate)

    @torch.no_grad()
    def hardest(self, examples: Sequence[Example], share: float) -> list[Example]:
        """This share of the examples: those that the model gets most wrong."""
        pairs, losses = [(self._row(example), example) for example in examples], dict[Example, float]()
        for batch in batches_by_length(pairs, lambda pair: _length(pair[0]), 2 * self._batch_size, self._seed):
            rows, members = zip(*batch, strict=True)
            losses |= zip(members, self._losses(rows).tolist(), strict=True)
        return sorted(losses, key=losses.__getitem__, reverse=True)[: round(share * len(losses))]

    def _row(self, example: Example) -> _Row:
        text = normalise(example.text)
        # Captions have no punctuation.
        read = re.sub(r"[.,!?]", "", text.text()) if self._random.random() < 0.3 else text.text()
        cut = self._tokenizer(read, truncation=True, max_length=WINDOW, stride=OVERLAP, return_overflowing_tokens=True)
        return cut.input_ids[:_MOST_WINDOWS], targets(example, text)

    def _losses(self, batch: Sequence[_Row]) -> Tensor:
        with bf16_if_fast():
            windows = [ids for windows, _ in batch for ids in windows]
            by_window, _ = self._model(*padded(windows, self._tokenizer.pad_token_id))
        # As when serving, a text scores as its worst window.
        logits = torch.stack([each.amax(0) for each in by_window.float().split([len(w) for w, _ in batch])])
        by_label = torch.stack([logits[:, members].amax(1) for members in self._columns.values()], dim=1)
        wanted = torch.tensor([[known.get(label, (0.0, 0.0)) for label in self._columns] for _, known in batch])
        values, weights = wanted.float().unbind(2)
        return nn.functional.binary_cross_entropy_with_logits(by_label, values, weights, reduction="none").sum(1)


def _length(row: _Row) -> int:
    return sum(map(len, row[0]))


def from_first_model() -> TextClassifier:
    """The present architecture with the weights of text model 1, which has learnt English and Hinglish hate."""
    model, weights = TextClassifier(TEXT_OUTPUTS[TEXT_VERSION]), load_file(sources.TEXT_ADAPTERS[1])
    weight, bias = weights.pop("classify.weight"), weights.pop("classify.bias")
    model.load_state_dict(weights, strict=False)
    model.classify.bias.data.fill_(-4)
    for name, old in (("hate", 0), ("insult", 1), ("profanity", 1)):
        row = model.outputs.index(name)
        model.classify.weight.data[row], model.classify.bias.data[row] = weight[old], bias[old]
    return model


def train_classifier(corpus: Corpus, out: Path, seed: int = 0, share: float = 1.0) -> None:
    torch.manual_seed(seed)
    model, mix = from_first_model(), Mix(corpus, random.Random(seed))
    learner = Learner(model, TEXT_ENCODER, seed)
    learner.fit([mix.one_pass(share * public, share) for public in (0.65, 0.35)], rate=1e-3)
    before = {weight: weight.detach().clone() for weight in model.parameters() if weight.requires_grad}
    learner.fit([mix.last_pass(learner.hardest, share)], rate=5e-4)
    # The last pass halves the false alarms, but forgets veiled threats. The mean of the two keeps most of each.
    for weight, earlier in before.items():
        weight.data.lerp_(earlier, 0.5)
    save_trained(model, out)
