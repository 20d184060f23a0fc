"""How each kind of head is fitted, chosen on held-out posts, and calibrated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from torch import Tensor, nn

from exporters.modules.head_models import Calibrated, Fusion, IntMeme

_BATCH = 32
# The kernel's terms against the experts': it does more of the work.
_KERNEL_WEIGHT = 3.0
_TEXT_WEIGHTS = (0.15, 0.3, 0.6, 1.0)

Reads = Literal["both", "meme", "interpretation"]


@dataclass(frozen=True)
class Split:
    inputs: Sequence[Tensor]
    labels: Tensor


@torch.no_grad()
def predict(model: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Tensor:
    return torch.cat([model(*batch) for batch in zip(*(each.split(_BATCH) for each in inputs), strict=True)])


@torch.no_grad()
def fit_fusion(network: Fusion, train: Split, val: Split, seed: int) -> None:
    """Place the centres by k-means. What is left is a logistic regression, whose penalty `val` chooses."""
    joined = Fusion.joined(*train.inputs)
    for points in (network.centres, network.landmarks):
        clusters = KMeans(len(points), init="random" if len(points) > 64 else "k-means++", n_init=1, random_state=seed)
        points.copy_(torch.from_numpy(clusters.fit(joined.numpy()).cluster_centers_).half())
    # Whitened, the landmarks' terms get the penalty of a true kernel machine (Nyström's method).
    values, vectors = torch.linalg.eigh(network.kernel(network.landmarks))
    whiten, linear = _KERNEL_WEIGHT * vectors / values.clamp(min=1e-2).sqrt(), -len(network.landmarks)

    def terms(split: Split) -> np.ndarray:
        expanded = predict(lambda *batch: network.expanded(Fusion.joined(*batch)), split.inputs)
        return torch.cat([expanded[:, :linear], expanded[:, linear:] @ whiten], dim=1).numpy()

    _, weights, bias = _regression(terms, train, val, (0.3, 1, 3, 10))
    _set_layer(network.classify, torch.cat([weights[:, :linear], weights[:, linear:] @ whiten.T], dim=1), bias)


@torch.no_grad()
def fit_intmeme(network: IntMeme, train: Split, val: Split, reads: Reads) -> None:
    """A logistic regression. `val` chooses its penalty, and how much each text counts beside the picture."""
    choices: dict[Reads, list[tuple[float, ...]]] = {
        "both": list(product([1.0], _TEXT_WEIGHTS, _TEXT_WEIGHTS)),
        "meme": list(product([1.0], _TEXT_WEIGHTS, [0.0])),
        "interpretation": [(0.0, 0.0, 1.0)],
    }

    def fitted(by_input: Sequence[float]) -> tuple[float, Tensor, Tensor]:
        scale = torch.cat([torch.full(each.shape[1:], by) for each, by in zip(train.inputs, by_input, strict=True)])
        loss, weights, bias = _regression(
            lambda split: (torch.cat(list(split.inputs), dim=1) * scale).numpy(), train, val, (1, 3, 10, 30, 100)
        )
        return loss, weights * scale, bias

    _, weights, bias = min(map(fitted, choices[reads]), key=lambda fit: fit[0])
    _set_layer(network.classify, weights, bias)


def _regression(
    terms: Callable[[Split], np.ndarray], train: Split, val: Split, strengths: Sequence[float]
) -> tuple[float, Tensor, Tensor]:
    """The loss on `val`, the weights and the bias of the one that does best there."""
    train_terms, val_terms = terms(train), terms(val)
    fits = [LogisticRegression(C=c, max_iter=500).fit(train_terms, train.labels.numpy()) for c in strengths]
    losses = [log_loss(val.labels.numpy(), fit.predict_proba(val_terms), labels=fit.classes_) for fit in fits]
    best = fits[int(np.argmin(losses))]
    return min(losses), torch.from_numpy(best.coef_).float(), torch.from_numpy(best.intercept_).float()


def _set_layer(layer: nn.Linear, weights: Tensor, bias: Tensor) -> None:
    layer.weight.zero_()
    layer.bias.zero_()
    # With two classes there is one row of weights, which is the second class's.
    layer.weight[-len(weights) :] = weights
    layer.bias[-len(weights) :] = bias


def fit_by_gradient(network: nn.Module, train: Split, val: Split, epochs: int) -> None:
    """Adam with an L2 penalty, keeping the epoch that does best on `val`."""
    trained = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    fresh = [parameter for name, parameter in trained.items() if not name.startswith("encoder.")]
    pretrained = [parameter for name, parameter in trained.items() if name.startswith("encoder.")]
    optimiser = torch.optim.Adam([{"params": fresh, "weight_decay": 1e-4}, {"params": pretrained, "lr": 1e-5}], lr=1e-3)
    best_loss, best_epoch, best = float("inf"), 0, {}
    for epoch in range(epochs):
        network.train()
        for rows in torch.randperm(len(train.labels)).split(_BATCH):
            optimiser.zero_grad()
            logits = network(*(each[rows] for each in train.inputs))
            torch.autograd.backward(nn.functional.cross_entropy(logits, train.labels[rows]))
            optimiser.step()
        loss = nn.functional.cross_entropy(predict(network.eval(), val.inputs), val.labels).item()
        if loss < best_loss:
            best_loss, best_epoch, best = loss, epoch, {name: p.detach().clone() for name, p in trained.items()}
        elif (epoch - best_epoch) * len(train.labels) >= 3 * max(len(train.labels), 2000):
            break
    network.load_state_dict(best, strict=False)


def calibrate(model: Calibrated, val: Split) -> None:
    """Platt scaling, with softened labels so that a small and easy `val` does not give certainty."""
    logits = predict(model.network.eval(), val.inputs)
    optimiser = torch.optim.LBFGS([model.log_scale, model.shift], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = nn.functional.cross_entropy(model.adjusted(logits), val.labels, label_smoothing=4 / (len(logits) + 4))
        torch.autograd.backward(value)
        return value

    optimiser.step(loss)
