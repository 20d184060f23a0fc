"""From what the text model made of some words, their score beside each subject that a picture may show."""

import torch
from torch import Tensor, nn

from inference.detectors.subjects import SUBJECTS
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION

WIDTH = 2 * 384 + len(TEXT_OUTPUTS[TEXT_VERSION])
_HIDDEN, _DROPOUT = 256, 0.5
# Under this a likelihood counts as none, so that most harmless words score the same whoever is pictured.
_FLOOR = 0.1


class InContext(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.centre, self.spread = nn.Parameter(torch.zeros(WIDTH)), nn.Parameter(torch.ones(WIDTH))
        self.hidden = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(WIDTH, _HIDDEN), nn.GELU(), nn.Dropout(_DROPOUT))
        self.each, self.shared = nn.Linear(_HIDDEN, len(SUBJECTS)), nn.Linear(_HIDDEN, 1)

    def logits(self, words: Tensor) -> Tensor:
        hidden = self.hidden((words - self.centre.detach()) / self.spread.detach())
        logits: Tensor = self.each(hidden) + self.shared(hidden)
        return logits

    def forward(self, words: Tensor) -> Tensor:
        return ((self.logits(words).sigmoid() - _FLOOR) / (1 - _FLOOR)).clamp(min=0)

    @staticmethod
    def logit_of(output: float) -> float:
        return float(torch.tensor(_FLOOR + output * (1 - _FLOOR)).logit())
