"""Labelled posts to a calibrated head, in the folder that `memedetox export --head` takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from exporters import sources
from exporters.modules.adapters import save_trained
from exporters.modules.head_models import Calibrated, Fusion, HateMeNot, IntMeme
from exporters.parts.head import build_network
from exporters.sources import HeadFile
from inference.errors import SetupError
from inference.runtime.bundle import TEXT_VERSION, HeadInput, HeadSpec, checksum
from inference.scores import INTERPRETED
from inference.text.vocabulary import UNKNOWN, Vocabulary
from training.datasets.labels import classes_of, train_and_val
from training.datasets.layouts import Sample
from training.evaluation import metrics
from training.heads.features import Features
from training.heads.interpretations import Interpretations
from training.heads.optimisers import Reads, Split, calibrate, fit_by_gradient, fit_fusion, fit_intmeme, predict
from training.heads.word_files import build_vocabulary, read_vectors

Architecture = Literal["fusion", "memedetoxnet", "hate-me-not", "intmeme"]


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture = "fusion"
    name: str = "harm"
    benign: str | None = None
    seed: int = 0
    epochs: int = 30
    tuned_blocks: int = 0
    stop_words: Path | None = None
    dictionary: Path | None = None
    vectors: Path | None = None
    reads: Reads = "both"


@dataclass(frozen=True)
class TrainedHead:
    model: Calibrated
    file: HeadFile
    vocabulary: Vocabulary | None

    def save(self, folder: Path) -> None:
        save_trained(self.model, folder / "weights.safetensors")
        (folder / "head.json").write_text(self.file.model_dump_json(indent=2) + "\n", encoding="utf-8")
        if self.vocabulary:
            (folder / "vocabulary.json").write_text(self.vocabulary.model_dump_json(), encoding="utf-8")


def fit_head(samples: Sequence[Sample], recipe: Recipe, features: Features) -> TrainedHead:
    torch.manual_seed(recipe.seed)
    interpretations = Interpretations(features.settings) if recipe.architecture == "intmeme" else None
    if interpretations:
        used = [sample for sample in samples if sample.split != "test"]
        samples = [each for each in interpretations.added_to(used, features.captions(used)) if each.interpretation]
    train, val = train_and_val(samples, recipe.seed)
    classes = classes_of([*train, *val], recipe.benign)
    if absent := set(classes) - {sample.label for sample in train}:
        raise SetupError(f"The label {min(absent)!r} is in val but not in train")
    vocabulary, vectors = None, {}
    if recipe.architecture == "hate-me-not":
        vocabulary = build_vocabulary(features.texts(train), recipe.stop_words, recipe.dictionary)
        vectors = read_vectors(recipe.vectors, vocabulary.ids) if recipe.vectors else {}
        sizes = {
            "words": len(vocabulary.ids) + UNKNOWN + 1,
            "vector_size": max(map(len, vectors.values()), default=100),
        }
    elif recipe.architecture == "memedetoxnet":
        sizes = {"width": features.of("picture_features", train[:1]).shape[1], "tuned_blocks": recipe.tuned_blocks}
    elif interpretations:
        picture, text = (features.of(kind, train[:1]).shape[1] for kind in IntMeme.inputs[:2])
        sizes = {"picture_width": picture, "text_width": text}
    else:
        width = sum(features.of(kind, train[:1]).shape[1] for kind in Fusion.inputs)
        # A landmark is the mean of several posts, never one post's features.
        sizes = {"width": width, "experts": min(6, 1 + len(train) // 700), "landmarks": min(1024, 1 + len(train) // 4)}
    network = build_network(recipe.architecture, len(classes), sizes, features.backbone)
    if isinstance(network, HateMeNot):
        for word, vector in vectors.items():
            network.vectors.weight.data[word] = vector

    def split(part: Sequence[Sample], kinds: Sequence[HeadInput]) -> Split:
        labels = torch.tensor([classes.index(sample.label) for sample in part])
        return Split([features.of(kind, part, vocabulary) for kind in kinds], labels)

    training, held_out = split(train, network.inputs), split(val, network.inputs)
    if isinstance(network, Fusion):
        fit_fusion(network, training, held_out, recipe.seed)
    elif isinstance(network, IntMeme):
        fit_intmeme(network, training, held_out, recipe.reads)
    else:
        fit_by_gradient(network, training, held_out, recipe.epochs)
    model = Calibrated(network, len(classes)).eval()
    calibrate(model, held_out)
    spec = HeadSpec(
        name=INTERPRETED.name if interpretations else recipe.name,
        architecture=recipe.architecture,
        backbone=features.backbone.spec.name,
        classes=classes,
        inputs=list(network.inputs),
        judges_text=any(sample.image is None for sample in train),
        interpreter=interpretations.name if interpretations else None,
        text_version=TEXT_VERSION,
    )
    adapter = checksum(sources.TEXT_ADAPTERS[TEXT_VERSION]) if spec.reads_text_features else None
    file = HeadFile(spec=spec, sizes=sizes, text_adapter=adapter, validation=_validation(model, held_out))
    return TrainedHead(model, file, vocabulary)


def _validation(model: Calibrated, val: Split) -> dict[str, float]:
    probabilities, labels = predict(model, val.inputs).numpy(), val.labels.numpy()
    scores, harmful = 1 - probabilities[:, 0], labels > 0
    figures = {"posts": len(labels), "macro_f1": metrics.macro_f1(labels, probabilities.argmax(axis=1))}
    if harmful.any() and not harmful.all():
        figures |= {
            "auroc": metrics.auroc(harmful, scores),
            "calibration_error": metrics.calibration_error(harmful, scores),
            "threshold_for_3_percent_false_alarms": metrics.threshold_for(scores[~harmful], 0.03),
        }
    return {name: float(np.round(value, 4)) for name, value in figures.items()}
