"""How close a rewrite stays to its original."""

import re
from collections.abc import Sequence

import torch
from sacrebleu.metrics.chrf import CHRF
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from exporters.hub import pretrained
from inference.chat import Chat
from training.corpus import detokenise

BERT_SCORE_MODEL, _LAYER = "FacebookAI/roberta-base", 10
_SCALE = "Reply with one digit, from 1 (no) to 5 (fully)."
_QUESTIONS = {
    "knowledge relevance": "Does the rewrite read naturally and stay true to the facts of the original?",
    "context preservation": "Does the rewrite keep the meaning and intent of the original, apart from its rudeness?",
}


def chrf(text: str, references: Sequence[str]) -> float:
    """From 0 to 1, against the closest reference, ignoring case."""
    return float(CHRF(lowercase=True).sentence_score(text, list(map(detokenise, references))).score) / 100


@torch.no_grad()
def bert_scores(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """BERTScore F1 (Zhang et al., 2020), with no idf weights and no rescaling."""
    tokenizer = pretrained(AutoTokenizer, BERT_SCORE_MODEL)
    model = pretrained(AutoModel, BERT_SCORE_MODEL, num_hidden_layers=_LAYER, add_pooling_layer=False).eval()

    def vectors(text: str) -> Tensor:
        states = model(**tokenizer(f" {text}", truncation=True, return_tensors="pt")).last_hidden_state[0]
        return nn.functional.normalize(states, dim=1)

    scores = []
    for original, rewrite in pairs:
        likeness = vectors(rewrite) @ vectors(original).T
        precision, recall = likeness.amax(1)[1:-1].mean(), likeness.amax(0)[1:-1].mean()
        scores.append(float(2 * precision * recall / (precision + recall)))
    return scores


def model_ratings(chat: Chat, pairs: Sequence[tuple[str, str]]) -> dict[str, list[int]]:
    """MemeDetoxNet's two ratings from 1 to 5, given by a language model where the paper asked people."""
    ratings: dict[str, list[int]] = {name: [] for name in _QUESTIONS}
    for original, rewrite in pairs:
        for name, question in _QUESTIONS.items():
            prompt = f"Original: {original!r}\nRewrite: {rewrite!r}\n{question} {_SCALE}"
            reply = chat.reply([{"role": "user", "content": prompt}], tokens=24, temperature=0)
            if digit := re.search(r"\b[1-5]\b", reply or ""):
                ratings[name].append(int(digit[0]))
    return ratings
