"""Fits the local rewriter's adapter on ParaDetox and on the written rewrites."""

import random
import re
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoTokenizer

from exporters.hub import REWRITER, pretrained
from exporters.modules.adapters import save_trained
from exporters.modules.rewriter_model import adapted_rewriter
from inference.detox.edits import TextEdit, apply
from inference.detox.local_rewriter import as_prompt
from inference.languages import english
from training.corpus import Corpus, detokenise
from training.loop import batches_by_length, bf16_if_fast, optimise, padded
from training.text import cues
from training.text.examples import removed_spans
from training.text.written import written_rewrites

_WORD = re.compile(r"\w[\w'*]*")
# ParaDetox has the wider vocabulary, but its people often leave a hole. So the written pairs count for more.
_PARADETOX_PAIRS, _WRITTEN_PASSES = 2000, 3


def paradetox_pairs(corpus: Corpus, generator: random.Random) -> list[tuple[str, str]]:
    """Toxic sentences, marked much as the classifier would mark them, each with its closest human rewrite."""
    rows = [
        (detokenise(row["toxic"]).lower(), [detokenise(text).lower() for text in row["neutral"]])
        for row in corpus.rows("text/paradetox", "train")
    ]
    removals = [removed_spans(toxic, neutral) for toxic, neutral in rows]
    seen = Counter(word for toxic, _ in rows for word in _WORD.findall(toxic))
    dropped = Counter(
        toxic[start:end] for (toxic, _), spans in zip(rows, removals, strict=True) for start, end in spans
    )
    pairs = []
    for (toxic, neutral), spans in zip(rows, removals, strict=True):
        # People drop innocent neighbours too; the insults are the words that they nearly always drop.
        marked = [(a, b) for a, b in spans if dropped[toxic[a:b]] / (seen[toxic[a:b]] + 0.5) > 0.6]
        likeness, closest = max((SequenceMatcher(None, toxic, text).ratio(), text) for text in neutral)
        if 0 < len(marked) <= 3 and likeness > 0.6:
            source = apply(toxic, [TextEdit(a, b, f"[{toxic[a:b]}]") for a, b in marked])
            if generator.random() < 0.3:  # Captions seldom end with a full stop.
                source, closest = source.rstrip(".!"), closest.rstrip(".!")
            pairs.append((source, closest))
    return pairs


def written_pairs(generator: random.Random) -> list[tuple[str, str]]:
    def by_word(phrase: re.Match[str]) -> str:
        """The classifier marks "shit" in "piece of shit", or else its rarest word."""
        words = phrase[1].split()
        rude = [word for word in words if cues.swears(word)] or [min(words, key=english.frequency)]
        return " ".join(f"[{word}]" if word in rude else word for word in words)

    pairs = []
    for rude, polite in written_rewrites():
        pair = re.sub(r"\[(.*?)\]", by_word, rude.lower()), re.sub(r" (?=[ ,.!?])", "", polite.lower()).strip()
        source, target = (re.sub(r"[.,!?:]", "", each) for each in pair) if generator.random() < 0.25 else pair
        pairs.append((source, target))
    return pairs


def train_rewriter(corpus: Corpus, out: Path, seed: int = 0, share: float = 1.0) -> None:
    torch.manual_seed(seed)
    generator = random.Random(seed)
    model, tokenizer = adapted_rewriter(), pretrained(AutoTokenizer, REWRITER)
    pairs = generator.sample(paradetox_pairs(corpus, generator), _PARADETOX_PAIRS)
    pairs += [pair for _ in range(_WRITTEN_PASSES) for pair in written_pairs(generator)]
    pairs = generator.sample(pairs, round(share * len(pairs)))
    encoded = [(tokenizer(as_prompt(source)).input_ids, tokenizer(target).input_ids) for source, target in pairs]

    def loss_of(batch: list[tuple[list[int], list[int]]]) -> Tensor:
        ids, mask = padded([source for source, _ in batch], tokenizer.pad_token_id)
        labels, _ = padded([target for _, target in batch], -100)
        with bf16_if_fast():
            loss: Tensor = model(input_ids=ids, attention_mask=mask, labels=labels, use_cache=False).loss
        return loss

    optimise(model, batches_by_length(encoded, lambda pair: len(pair[1]), 16, seed), loss_of, rate=2e-3)
    save_trained(model, out)
