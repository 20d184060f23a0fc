"""MemeDetoxNet's Meme Immorality Recognizer: a classifier on frozen CLIP text features, trained on ETHICS."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from inference.arrays import Array, sigmoid, unit
from training.corpus import Corpus
from training.evaluation.metrics import auroc
from training.heads.features import Features

WEIGHTS = Path(__file__).parents[1] / "weights" / "immorality.safetensors"
_VAL_ROWS = 300


def train_recogniser(corpus: Corpus, features: Features, out: Path) -> None:
    train, val = corpus.rows("text/ethics", "train"), corpus.rows("text/ethics", "val")[:_VAL_ROWS]
    x, val_x = (features.clip_texts([row["text"] for row in rows]).numpy() for rows in (train, val))
    y, val_y = (np.array([row["label"] for row in rows]) for rows in (train, val))
    fits = (LogisticRegression(C=c, max_iter=1000).fit(x, y) for c in (1, 3, 10, 30, 100))
    best = min(fits, key=lambda fit: log_loss(val_y, fit.predict_proba(val_x)))
    out.parent.mkdir(parents=True, exist_ok=True)
    measured = {"val_auroc": f"{auroc(val_y == 1, best.decision_function(val_x)):.3f}"}
    save_file({"weight": best.coef_[0].astype(np.float32), "bias": best.intercept_.astype(np.float32)}, out, measured)


def immorality(picture_features: Array, text_features: Array) -> Array:
    """It was trained on text alone, so a meme is given to it as the mean of its two normalised embeddings."""
    weights = load_file(WEIGHTS)
    return sigmoid((unit(picture_features) + unit(text_features)) / 2 @ weights["weight"] + weights["bias"])
