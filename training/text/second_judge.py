"""A second text judge, on another encoder, that detox never sees. Ours passes its own output by construction."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer

from exporters.hub import pretrained
from exporters.modules.adapters import load_trained, save_trained
from exporters.modules.text_model import TextClassifier
from inference.arrays import Array
from inference.text.normalise import normalise
from training.corpus import Corpus
from training.loop import padded
from training.text.classifier import Learner
from training.text.examples import Example, examples_of
from training.text.mix import draw

ENCODER = "FacebookAI/roberta-base"
WEIGHTS = Path(__file__).parents[1] / "weights" / "second-judge.safetensors"
_DRAWS = {"dynahate": (4500, 14), "paradetox": (2400, 14), "captions": (300, 14)}


def _model() -> TextClassifier:
    adapted = r"encoder\.layer\.([4-9]|\d\d)\..*(query|value|intermediate\.dense)"
    return TextClassifier(("hate", "abuse"), ENCODER, adapted)


def train_second_judge(corpus: Corpus, out: Path, seed: int = 0, share: float = 1.0) -> None:
    torch.manual_seed(seed)
    generator, model = random.Random(seed), _model()
    examples: list[Example] = []
    for name, (count, words) in _DRAWS.items():
        examples += draw(examples_of(corpus, name, "train"), round(share * count), generator, words)
    Learner(model, ENCODER, seed, batch_size=16).fit([examples], rate=1e-3)
    save_trained(model, out)


class SecondJudge:
    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._model, self._tokenizer = _model(), pretrained(AutoTokenizer, ENCODER)
        load_trained(self._model, weights)

    def flags(self, texts: Sequence[str]) -> Array:
        """For each text, whether it is hateful or abusive."""
        read = [normalise(text).text() for text in texts]
        rows = [self._tokenizer(text, truncation=True, max_length=128).input_ids for text in read]
        order, flagged = sorted(range(len(rows)), key=lambda i: len(rows[i])), np.zeros(len(rows), bool)
        for start in range(0, len(order), 16):
            batch = order[start : start + 16]
            logits, _ = self._model(*padded([rows[i] for i in batch], self._tokenizer.pad_token_id))
            flagged[batch] = (logits.amax(1) > 0).numpy()
        return flagged
