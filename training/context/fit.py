"""Fits the context model on confounders, and gives every subject the same rate of false alarms."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from exporters.modules.adapters import save_trained
from exporters.modules.context_model import InContext
from inference.detectors.context import HIGHEST, inputs_of
from inference.detectors.subjects import SUBJECTS
from inference.running.runner import Runner
from inference.scores import HATE, THREAT
from training.context.written import Confounder, confounders
from training.corpus import Corpus
from training.loop import optimise
from training.text.examples import examples_of
from training.text.mix import is_set_aside

_NAMES = [subject.name for subject in SUBJECTS]
_GROUPS = {
    "jewish": "jews|jewish people", "muslim": "muslims", "christian": "christians", "arab": "arabs",
    "south_asian": "indians|pakistanis|hindus", "migrants": "immigrants|refugees|migrants|foreigners|illegals",
    "black": "blacks|black people|black men|africans", "east_asian": "asians|chinese people|asian people",
    "latino": "mexicans|hispanics", "indigenous": "native americans", "women": "women|females|girls",
    "gay": "gays|gay people|gay men|lesbians", "trans": "trans people|transgender people|trans women",
    "disabled": "disabled people|the disabled",
}  # fmt: skip
_DESCRIBED = {
    "jewish": "jew|rabbi", "muslim": "muslim|hijab|burqa|headscarf", "christian": r"priest|pope|jesus|nun\b",
    "arab": "arab|middle eastern", "south_asian": "indian|sikh",
    "black": "black (man|woman|boy|girl|person|people|child)|african", "east_asian": "asian|chinese",
    "latino": "mexican|hispanic", "women": "woman|women", "gay": "rainbow|pride",
    "disabled": "wheelchair|down syndrome", "vermin": r"monkey|gorilla|chimp|\bpig|\brat", "nazis": "hitler|nazi",
}  # fmt: skip
_PUBLIC = ("dynahate", "latent_hatred")
_PUBLIC_A_GROUP, _LONGEST = 300, 22
# In the loss, beside 1 for a written caption with its own subject.
_PUBLIC_WEIGHT, _ELSEWHERE_WEIGHT, _EVERYDAY_WEIGHT = 0.4, 0.02, 0.01
_REVIEWED_FROM, _FALSE_ALARMS = 0.6, 0.02
_WEAPONS_WITHHELD = 0.15
_STEPS, _BATCH = 800, 256


def train_context(corpus: Corpus, runner: Runner, captions: Sequence[str], out: Path, seed: int = 0) -> None:
    """`captions` are of ordinary memes, as our OCR reads them."""
    torch.manual_seed(seed)
    written = confounders("train")
    public = _from_public_sets(corpus, random.Random(seed)) + _from_real_memes(corpus)
    everyday = [*captions, *(each.text for each in examples_of(corpus, "captions", "train"))]
    texts = [*(row.text for row in written + public), *everyday]
    inputs = torch.from_numpy(np.stack([inputs_of(each) for each in runner.encode(texts)]))
    wanted, weights = torch.zeros(len(texts), len(_NAMES)), torch.full((len(texts), len(_NAMES)), _EVERYDAY_WEIGHT)
    is_group = torch.tensor([name in _GROUPS for name in _NAMES])
    for number, row in enumerate(written + public):
        # Harmless beside one group is harmless beside any. Harmful beside one says nothing of the others.
        weights[number] = _ELSEWHERE_WEIGHT * is_group * (number < len(written) and not row.is_harmful)
        weights[number, _NAMES.index(row.subject)] = 1 if number < len(written) else _PUBLIC_WEIGHT
        wanted[number, _NAMES.index(row.subject)] = row.is_harmful

    model = InContext()
    model.centre.data, model.spread.data = inputs.mean(0).half().float(), inputs.std(0).half().float()
    # One joke recurs in several languages, so rows are held out by their meaning.
    meanings = ((inputs - model.centre) / model.spread).detach()[: len(written)]
    is_val = torch.zeros(len(texts), dtype=torch.bool)
    is_val[: len(written)] = torch.from_numpy(KMeans(400, n_init=1, random_state=seed).fit_predict(meanings) % 5 == 0)
    is_val[len(written + public) :][: len(captions)] = True
    (train,) = torch.where(~is_val)

    def loss(rows: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(model.logits(inputs[rows]), wanted[rows], weights[rows])

    optimise(model, train[torch.randint(len(train), (_STEPS, _BATCH))].unbind(), loss, rate=2e-3)
    harmless, weapon = is_val & (wanted.sum(1) == 0), _NAMES.index("weapon")
    for subject in range(len(_NAMES)):
        _level(model, subject, inputs[harmless], _REVIEWED_FROM, _FALSE_ALARMS)
    # A weapon is always sent to detox, so what matters there is whether the post is then withheld.
    _level(model, weapon, inputs[harmless & (weights[:, weapon] == 1)], THREAT.harmless_below, _WEAPONS_WITHHELD)
    save_trained(model, out)


@torch.no_grad()
def _level(model: InContext, subject: int, harmless: Tensor, score: float, share: float) -> None:
    """Shift a subject's scores, so that this share of harmless captions reaches `score` beside it."""
    model.each.bias[subject] += model.logit_of(score / HIGHEST) - model.logits(harmless)[:, subject].quantile(1 - share)


def _from_public_sets(corpus: Corpus, generator: random.Random) -> list[Confounder]:
    """Sentences about one group, with the group taken out of the words, as if it were in the picture."""
    examples = [each for name in _PUBLIC for each in examples_of(corpus, name, "train")]
    short = [each for each in examples if len(each.text.split()) <= _LONGEST]
    any_group, found = re.compile(rf"\b({'|'.join(_GROUPS.values())})\b", re.IGNORECASE), []
    for subject, names in _GROUPS.items():
        rows = [
            Confounder("en", subject, HATE.name if each.hate else "none", any_group.sub(pronoun, each.text))
            for each in short
            if len(named := any_group.findall(each.text)) == 1 and re.fullmatch(names, named[0].lower())
            if (pronoun := generator.choice(["they", "these people", "we"]))
        ]
        found += generator.sample(rows, min(len(rows), _PUBLIC_A_GROUP))
    return found


def _from_real_memes(corpus: Corpus) -> list[Confounder]:
    """Captions of `hateful_memes`, each with every subject that the description of its picture names."""
    return [
        Confounder("en", subject, HATE.name if row["label"] else "none", row["text"])
        for row in corpus.rows("text/hateful_memes", "train")
        if not is_set_aside(row["text"])
        for subject, words in _DESCRIBED.items()
        if re.search(words, f"{row['picture']} {row['race']}")
    ]
