"""SigLIP's attention pooling, which turns a picture's patches into its features."""

import math
from typing import Any

from torch import Tensor, nn

from exporters.modules.backbones import PictureEncoder


def attention_pooling(encoder: PictureEncoder) -> Any | None:
    """The encoder's pooling head, if it is SigLIP's. Other encoders are explained by occlusion."""
    return next((m for m in encoder.modules() if type(m).__name__ == "SiglipMultiheadAttentionPoolingHead"), None)


def query_probes(pooling: Any) -> Tensor:
    """For each head, what a patch is multiplied by to give its logit: the one query, folded into the keys' matrix."""
    attention = pooling.attention
    heads, width = attention.num_heads, attention.head_dim
    to_query, to_key, _ = attention.in_proj_weight.chunk(3)
    query = (pooling.probe.flatten() @ to_query.T + attention.in_proj_bias.chunk(3)[0]).view(heads, width, 1)
    probes: Tensor = (query * to_key.view(heads, width, -1)).sum(1) / math.sqrt(width)
    return probes


class FeaturesAndPatches(nn.Module):
    def __init__(self, encoder: Any, pooling: Any) -> None:
        super().__init__()
        self.encoder, attention = encoder, pooling.attention
        self.finish = nn.ModuleList([attention.out_proj, pooling.layernorm, pooling.mlp])
        to_value = attention.in_proj_weight.chunk(3)[2].unflatten(0, (attention.num_heads, -1)).transpose(1, 2)
        self.probes, self.to_value, self.value_bias = (
            nn.Parameter(each.contiguous().clone(), requires_grad=False)
            for each in (query_probes(pooling).T, to_value, attention.in_proj_bias.chunk(3)[2])
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Averaging the patches before projecting them gives the same features for a hundredth of the work."""
        patches = self.encoder.tower.encode(self.encoder.scaled(pixels)).last_hidden_state
        project, norm, mlp = self.finish
        means = (patches @ self.probes).softmax(dim=1).transpose(1, 2) @ patches
        pooled = project((means.transpose(0, 1) @ self.to_value).transpose(0, 1).flatten(1) + self.value_bias)
        return nn.functional.normalize(pooled + mlp(norm(pooled)), dim=-1), patches
