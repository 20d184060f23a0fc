"""Trains again the models that ship as adapters, and the judges that evaluation uses."""

from pathlib import Path

from exporters.modules.backbones import load_backbone
from exporters.sources import DEFAULT_BACKBONE
from inference.errors import SetupError
from inference.settings import InferenceSettings
from training.corpus import Corpus
from training.heads.features import Features
from training.text import immorality, second_judge
from training.text.classifier import train_classifier
from training.text.rewriter import train_rewriter


def train_shipped(model: str, data: Path, out: Path, seed: int, settings: InferenceSettings) -> None:
    if not (data / "text").is_dir():
        raise SetupError(f"{data} must hold the public sets as text/NAME/train.jsonl: see docs/training.md")
    corpus = Corpus(data)
    if model == "immorality":
        features = Features(load_backbone(DEFAULT_BACKBONE), settings)
        immorality.train_recogniser(corpus, features, out / immorality.WEIGHTS.name)
    elif model == "second-judge":
        second_judge.train_second_judge(corpus, out / second_judge.WEIGHTS.name, seed)
    else:
        (train_classifier if model == "text" else train_rewriter)(corpus, out / "adapter.safetensors", seed)
