"""The screen: two convolutions over the text model's own word vectors, at a hundredth of its cost."""

from typing import Any

import torch
from torch import Tensor, nn

from exporters.graphs.export import HalfEmbedding
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION

_WIDTH = 96


class Screen(nn.Module):
    def __init__(self, vectors: nn.Embedding) -> None:
        super().__init__()
        width = vectors.embedding_dim
        self.embed: nn.Module = nn.Sequential(
            vectors.requires_grad_(False), nn.LayerNorm(width), nn.Dropout(0.15), nn.Linear(width, 256), nn.GELU(),
            nn.Linear(256, _WIDTH),
        )  # fmt: skip
        self.convolutions = nn.ModuleList(nn.Conv1d(_WIDTH, _WIDTH, 3, padding=gap, dilation=gap) for gap in (1, 2))
        self.classify = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(2 * _WIDTH, _WIDTH), nn.GELU(),
            nn.Linear(_WIDTH, 1 + len(TEXT_OUTPUTS[TEXT_VERSION])),
        )  # fmt: skip

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The doubt, under 0 for a text that is plainly harmless, and an estimate of the text model's logits."""
        present = mask.unsqueeze(1).float()
        tokens = self.embed(ids).transpose(1, 2) * present
        for convolution in self.convolutions:
            tokens = (tokens + nn.functional.gelu(convolution(tokens))) * present
        logits = self.classify(torch.cat([tokens.sum(2) / present.sum(2), (tokens - 1e4 * (1 - present)).amax(2)], 1))
        return logits[:, 0], logits[:, 1:]

    @torch.no_grad()
    def tabulate(self, tokenizer: Any) -> None:
        """Work out each token's vector once. Only English is screened, so other scripts' tokens share a row."""
        kept = [id_ for token, id_ in tokenizer.get_vocab().items() if token.removeprefix("▁").isascii()]
        rows = torch.zeros(len(tokenizer), dtype=torch.int32)
        rows[sorted(kept)] = torch.arange(len(kept), dtype=torch.int32)
        table = nn.Embedding.from_pretrained(self.embed(torch.tensor(sorted(kept))))
        self.embed = _Tabulated(rows, HalfEmbedding(table))


class _Tabulated(nn.Module):
    rows: Tensor

    def __init__(self, rows: Tensor, table: HalfEmbedding) -> None:
        super().__init__()
        self.table = table
        self.register_buffer("rows", rows)

    def forward(self, ids: Tensor) -> Tensor:
        vectors: Tensor = self.table(self.rows[ids])
        return vectors
