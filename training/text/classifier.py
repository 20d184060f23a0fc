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
from exporters.modules.adapters import save_trained
from exporters.modules.text_model import TEXT_ENCODER, TextClassifier
from inference.detectors.text_scorer import OVERLAP, WINDOW
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION
from inference.text.normalise import normalise
from training.corpus import Corpus
from training.loop import batches_by_length, optimise, padded
from training.text.examples import Example
from training.text.mix import Mix
from training.text.targets import HIGHEST_OF, targets

_MOST_WINDOWS = 4
_Row = tuple[list[list[int]], dict[str, tuple[float, float]]]
"""A text's windows, and its targets."""


def fit(
    model: TextClassifier,
    encoder: str,
    passes: Sequence[Sequence[Example]],
    seed: int,
    rate: float,
    batch_size: int = 32,
) -> None:
    generator, tokenizer = random.Random(seed), AutoTokenizer.from_pretrained(encoder)

    def row(example: Example) -> _Row:
        text = normalise(example.text)
        # Captions have no punctuation.
        read = re.sub(r"[.,!?]", "", text.text()) if generator.random() < 0.3 else text.text()
        cut = tokenizer(read, truncation=True, max_length=WINDOW, stride=OVERLAP, return_overflowing_tokens=True)
        return cut.input_ids[:_MOST_WINDOWS], targets(example, text)

    batches: list[list[_Row]] = []
    for examples in passes:
        rows = [row(example) for example in examples]
        # Long posts are few and unlike the rest. In smaller batches they are spread over the whole pass.
        parts = [
            ([each for each in rows if len(each[0]) == 1], batch_size),
            ([each for each in rows if len(each[0]) > 1], batch_size // 4),
        ]
        drawn = [batch for part, size in parts for batch in batches_by_length(part, _length, size, seed)]
        batches += generator.sample(drawn, len(drawn))
    columns = {
        label: found
        for label in (*model.outputs, *HIGHEST_OF)
        if (found := [i for i, name in enumerate(model.outputs) if name in HIGHEST_OF.get(label, (label,))])
    }
    # On a CPU, the fused attention's backward pass takes a third of each step.
    model.encoder.set_attn_implementation("eager")
    has_bf16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def loss_of(batch: list[_Row]) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16):
            by_window, _ = model(*padded([ids for windows, _ in batch for ids in windows], tokenizer.pad_token_id))
        # As when serving, a text scores as its worst window.
        logits = torch.stack([each.amax(0) for each in by_window.float().split([len(w) for w, _ in batch])])
        by_label = torch.stack([logits[:, members].amax(1) for members in columns.values()], dim=1)
        wanted = torch.tensor([[known.get(label, (0.0, 0.0)) for label in columns] for _, known in batch]).float()
        values, weights = wanted.unbind(2)
        return nn.functional.binary_cross_entropy_with_logits(by_label, values, weights, reduction="sum") / len(batch)

    optimise(model, batches, loss_of, rate)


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
    fit(model, TEXT_ENCODER, [mix.one_pass(share * public, share) for public in (0.65, 0.35)], seed, rate=1e-3)
    save_trained(model, out)
