"""Labels by `unitary/toxic-bert`, for English posts that nobody has labelled and that are only assumed harmless."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from exporters.hub import TEACHER, pretrained
from training.loop import batches_by_length, bf16_if_fast
from training.text.examples import Example

_OURS = {"identity_hate": "hate", "threat": "threat", "insult": "insult", "obscene": "profanity"}


@torch.no_grad()
def taught(examples: Sequence[Example]) -> list[Example]:
    """Return the examples, in another order, with the teacher's probabilities as their labels."""
    model = pretrained(AutoModelForSequenceClassification, TEACHER)
    tokenizer, labelled = pretrained(AutoTokenizer, TEACHER), []
    for batch in batches_by_length(examples, lambda each: len(tokenizer.tokenize(each.text)), 32, seed=0):
        with bf16_if_fast():
            inputs = tokenizer([each.text for each in batch], truncation=True, padding=True, return_tensors="pt")
            probabilities = model(**inputs).logits.float().sigmoid().tolist()
        for example, row in zip(batch, probabilities, strict=True):
            labels = {ours: row[model.config.label2id[theirs]] for theirs, ours in _OURS.items()}
            labelled.append(replace(example, abuse=None, **labels))
    return labelled
