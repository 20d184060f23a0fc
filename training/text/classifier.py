"""Fits the adapter that scores `hate` and `abuse`."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer

from exporters.adapters import save_trained
from exporters.text_model import TEXT_ENCODER, TextClassifier
from inference.text.normalise import normalise
from training.corpus import Corpus, text_key
from training.loop import batches_by_length, optimise, padded
from training.text.clutter import cluttered
from training.text.contrasts import Contrasts
from training.text.examples import Example, examples_of, masked_examples

# Rows drawn in each of the two passes, and the most words in one. Short rows teach the most for their cost.
_DRAWS = {
    "dynahate": (21000, 26), "thar": (4200, 36), "trac": (1100, 25), "paradetox": (5000, 25),
    "toxic_spans": (900, 30), "captions": (2800, 25), "tweets": (1800, 25), "measuring_hate_speech": (1700, 25),
    "hatexplain": (1000, 22), "edos": (400, 25),
}  # fmt: skip
_LONGEST = 96


def draw(examples: Sequence[Example], count: int, words: int, generator: random.Random) -> list[Example]:
    short = [example for example in examples if len(example.text.split()) <= words]
    return generator.sample(short, min(count, len(short)))


def _diluted(example: Example, harmless: Sequence[Example], generator: random.Random) -> Example:
    """A sentence among harmless ones keeps its label."""
    parts = [example.text] + [other.text for other in generator.sample(harmless, generator.randint(1, 3))]
    generator.shuffle(parts)
    return Example(". ".join(parts), example.hate, example.abuse)


def training_mix(corpus: Corpus, generator: random.Random, share: float) -> list[list[Example]]:
    """Two passes over the training splits, each drawn and augmented afresh."""
    sets = {name: examples_of(corpus, name, "train") for name in _DRAWS}
    contrasts = Contrasts(generator, [example.text for example in sets["dynahate"] if example.hate])
    held_out, passes = corpus.held_out_texts(), []
    for _ in range(2):
        mix = [example for name, size in _DRAWS.items() for example in draw(sets[name], *size, generator)]
        mix = [contrasts.about_another_group(e) if generator.random() < 0.4 else e for e in mix]
        mix += draw([e for e in sets["dynahate"] if len(e.text.split()) > 26], 500, 60, generator)
        mix += draw(masked_examples(corpus, generator), 2600, 25, generator)
        mix += [_diluted(e, sets["captions"] + sets["tweets"], generator) for e in draw(mix, 600, 12, generator)]
        for make, count in [
            (contrasts.opinion, 1700), (contrasts.stance, 1600), (contrasts.retargeted, 700),
            (contrasts.everyday, 450), (contrasts.opinion_in_hindi, 900),
        ]:  # fmt: skip
            mix += [make() for _ in range(count)]
        mix = [example for example in mix if text_key(example.text) not in held_out]
        passes.append(generator.sample(mix, round(share * len(mix))))
    return passes


def finishing_mix(corpus: Corpus, generator: random.Random, share: float) -> list[Example]:
    """A short last pass, in which everyday text is commoner and some text is cluttered."""
    harmless = [example for name in ("captions", "tweets") for example in examples_of(corpus, name, "train")]
    mix = training_mix(corpus, generator, 0.24 * share)[0]
    mix = [cluttered(example, harmless, generator) if generator.random() < 0.12 else example for example in mix]
    return mix + [cluttered(each, harmless, generator) for each in draw(harmless, round(3000 * share), 25, generator)]


def as_read(text: str, generator: random.Random) -> str:
    """Normalised, and sometimes without punctuation, as captions are."""
    read = normalise(text).text()
    return re.sub(r"[.,!?]", "", read) if generator.random() < 0.3 else read


def fit(
    model: TextClassifier,
    encoder: str,
    passes: Sequence[Sequence[Example]],
    seed: int,
    rate: float,
    batch_size: int = 32,
) -> None:
    generator, tokenizer = random.Random(seed), AutoTokenizer.from_pretrained(encoder)
    batches = []
    for examples in passes:
        texts = [as_read(example.text, generator) for example in examples]
        encoded = tokenizer(texts, truncation=True, max_length=_LONGEST)["input_ids"]
        batches += batches_by_length(
            list(zip(encoded, examples, strict=True)), lambda item: len(item[0]), batch_size, seed
        )

    def loss_of(batch: list[tuple[list[int], Example]]) -> Tensor:
        logits, _ = model(*padded([ids for ids, _ in batch], tokenizer.pad_token_id))
        labels = torch.tensor([[-1.0 if y is None else y for y in (e.hate, e.abuse)] for _, e in batch])
        losses = nn.functional.binary_cross_entropy_with_logits(logits, labels.clamp(min=0), reduction="none")
        return (losses * (labels >= 0)).sum() / len(batch)

    optimise(model, batches, loss_of, rate)


def train_classifier(corpus: Corpus, out: Path, seed: int = 0, share: float = 1.0) -> None:
    torch.manual_seed(seed)
    model = TextClassifier()
    fit(model, TEXT_ENCODER, training_mix(corpus, random.Random(seed), share), seed, rate=1e-3)
    fit(model, TEXT_ENCODER, [finishing_mix(corpus, random.Random(seed + 1), share)], seed, rate=3e-4)
    save_trained(model, out)
