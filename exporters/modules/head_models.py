"""The architectures of a head. Each returns logits, and names its inputs in the order that it takes them."""

import torch
from torch import Tensor, nn

from exporters.modules.backbones import PictureEncoder
from inference.runtime.bundle import HeadInput
from inference.text.vocabulary import PADDING


class Fusion(nn.Module):
    """Ours: a linear expert for each cluster of posts, plus a Gaussian kernel on landmarks.

    One linear model across sets that draw the line of harm differently serves none of them well.
    """

    inputs: tuple[HeadInput, ...] = ("picture_features", "text_features")
    TEXT_WEIGHT = 0.3
    GATE_SHARPNESS = 20.0
    KERNEL_SHARPNESS = 4.0

    def __init__(self, classes: int, width: int, experts: int, landmarks: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.zeros(experts, width))
        self.landmarks = nn.Parameter(torch.zeros(landmarks, width))
        self.classify = nn.Linear(experts * (width + 1) + landmarks, classes)

    @classmethod
    def joined(cls, picture_features: Tensor, text_features: Tensor) -> Tensor:
        return torch.cat([picture_features, cls.TEXT_WEIGHT * text_features], dim=1)

    def expanded(self, joined: Tensor) -> Tensor:
        """The terms that the last layer weighs: each expert's, then each landmark's."""
        offsets = joined.unsqueeze(1) - self.centres
        gate = (-self.GATE_SHARPNESS * offsets.square().sum(-1, keepdim=True)).softmax(dim=1)
        return torch.cat([torch.cat([gate * offsets, gate], dim=2).flatten(1), self.kernel(joined)], dim=1)

    def kernel(self, joined: Tensor) -> Tensor:
        distances = (
            joined.square().sum(1, keepdim=True) - 2 * joined @ self.landmarks.T + self.landmarks.square().sum(1)
        )
        return torch.exp(-self.KERNEL_SHARPNESS * distances)

    def forward(self, picture_features: Tensor, text_features: Tensor) -> Tensor:
        logits: Tensor = self.classify(self.expanded(self.joined(picture_features, text_features)))
        return logits


class MemeDetoxNet(nn.Module):
    """Kumari et al.: each CLIP feature through a linear layer and ReLU, concatenated, dropout, a linear layer."""

    def __init__(self, classes: int, width: int, tuned_blocks: int = 0, encoder: PictureEncoder | None = None) -> None:
        super().__init__()
        self.encoder = encoder if tuned_blocks else None
        for block in self.encoder.blocks()[-tuned_blocks:] if self.encoder else ():
            block.requires_grad_(True)
        self.inputs: tuple[HeadInput, ...] = ("pixels" if self.encoder else "picture_features", "clip_text_features")
        self.picture = nn.Sequential(nn.Linear(width, 256), nn.ReLU())
        self.text = nn.Sequential(nn.Linear(width, 256), nn.ReLU())
        self.classify = nn.Sequential(nn.Dropout(0.3), nn.Linear(512, classes))

    def forward(self, picture: Tensor, clip_text_features: Tensor) -> Tensor:
        features = self.encoder(picture) if self.encoder else picture
        # Unit vectors have tiny entries, on which a freshly made layer would learn very slowly.
        gain = features.shape[1] ** 0.5 / 4
        logits: Tensor = self.classify(
            torch.cat([self.text(gain * clip_text_features), self.picture(gain * features)], 1)
        )
        return logits


class HateMeNot(nn.Module):
    """Rajput et al.: a small CNN on the picture and an LSTM on word vectors, concatenated."""

    inputs: tuple[HeadInput, ...] = ("pixels", "word_ids")
    SIDE = 64

    def __init__(self, classes: int, words: int, vector_size: int) -> None:
        super().__init__()
        self.picture = nn.Sequential(
            nn.Conv2d(3, 64, 5), nn.MaxPool2d(5), nn.ReLU(), nn.Conv2d(64, 32, 3), nn.MaxPool2d(3), nn.ReLU(),
            nn.Flatten(), nn.Dropout(0.4), nn.Linear(32 * 3 * 3, 32), nn.ReLU(),
        )  # fmt: skip
        self.vectors = nn.Embedding(words, vector_size, padding_idx=PADDING)
        nn.init.normal_(self.vectors.weight[PADDING + 1 :], std=0.1)
        self.vector_dropout = nn.Dropout(0.2)
        self.lstm = nn.LSTMCell(vector_size, 64)
        self.text = nn.Sequential(nn.Dropout(0.4), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU())
        self.classify = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, classes))

    def forward(self, pixels: Tensor, word_ids: Tensor) -> Tensor:
        small = nn.functional.interpolate(pixels.permute(0, 3, 1, 2).float(), (self.SIDE, self.SIDE), mode="bilinear")
        state = None
        for vector in self.vector_dropout(self.vectors(word_ids)).unbind(1):
            state = self.lstm(vector, state)
        assert state is not None
        logits: Tensor = self.classify(torch.cat([self.picture(small / 255), self.text(state[0])], dim=1))
        return logits


class IntMeme(nn.Module):
    """Hee and Lee: the meme's features and its interpretation's, concatenated, through one linear layer."""

    inputs: tuple[HeadInput, ...] = ("picture_features", "text_features", "interpretation_features")

    def __init__(self, classes: int, picture_width: int, text_width: int) -> None:
        super().__init__()
        self.classify = nn.Linear(picture_width + 2 * text_width, classes)

    def forward(self, picture_features: Tensor, text_features: Tensor, interpretation_features: Tensor) -> Tensor:
        logits: Tensor = self.classify(torch.cat([picture_features, text_features, interpretation_features], dim=1))
        return logits


Network = Fusion | MemeDetoxNet | HateMeNot | IntMeme


class Calibrated(nn.Module):
    """A network's logits as probabilities, after a temperature and a shift fitted on held-out posts."""

    def __init__(self, network: Network, classes: int) -> None:
        super().__init__()
        self.network = network
        self.log_scale = nn.Parameter(torch.zeros(1))
        self.shift = nn.Parameter(torch.zeros(classes))

    def adjusted(self, logits: Tensor) -> Tensor:
        return logits * self.log_scale.exp() + self.shift

    def forward(self, first: Tensor, second: Tensor, third: Tensor | None = None) -> Tensor:
        """The exporter needs each input named."""
        inputs = (first, second) if third is None else (first, second, third)
        return self.adjusted(self.network(*inputs)).softmax(dim=1)
