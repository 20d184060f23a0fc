"""SigLIP's attention pooling, and the gradient through it as a forward pass: ONNX Runtime has no autograd."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from exporters.modules.backbones import PictureEncoder


def attention_pooling(encoder: PictureEncoder) -> Any | None:
    """The encoder's pooling head, if it is SigLIP's. Other encoders are explained by occlusion."""
    return next((m for m in encoder.modules() if type(m).__name__ == "SiglipMultiheadAttentionPoolingHead"), None)


def _probes(pooling: Any) -> Tensor:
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
            for each in (_probes(pooling).T, to_value, attention.in_proj_bias.chunk(3)[2])
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Averaging the patches before projecting them gives the same features for a hundredth of the work."""
        patches = self.encoder.tower.encode(self.encoder.scaled(pixels)).last_hidden_state
        project, norm, mlp = self.finish
        means = (patches @ self.probes).softmax(dim=1).transpose(1, 2) @ patches
        pooled = project((means.transpose(0, 1) @ self.to_value).transpose(0, 1).flatten(1) + self.value_bias)
        return nn.functional.normalize(pooled + mlp(norm(pooled)), dim=-1), patches


class Attribution(nn.Module):
    def __init__(self, pooling: Any) -> None:
        super().__init__()
        self.pooling = pooling

    def forward(self, patches: Tensor, direction: Tensor) -> tuple[Tensor, Tensor]:
        """The gradient of `features · direction` at `patches`, and the features of each patch pooled alone."""
        attention = self.pooling.attention
        heads, width = attention.num_heads, attention.head_dim
        to_value, value_bias = attention.in_proj_weight.chunk(3)[2], attention.in_proj_bias.chunk(3)[2]
        probes = _probes(self.pooling)
        weights = (patches @ probes.T).softmax(dim=1)
        values = (patches @ to_value.T + value_bias).unflatten(-1, (heads, width))
        pooled = attention.out_proj((weights.unsqueeze(-1) * values).sum(1).flatten(1))

        at_values = (self._gradient_at(pooled, direction) @ attention.out_proj.weight).view(-1, 1, heads, width)
        at_weights = (at_values * values).sum(-1)
        at_scores = weights * (at_weights - (weights * at_weights).sum(1, keepdim=True))
        gradient = (weights.unsqueeze(-1) * at_values).flatten(2) @ to_value + at_scores @ probes

        alone = attention.out_proj(values.flatten(2))
        alone = nn.functional.normalize(alone + self.pooling.mlp(self.pooling.layernorm(alone)), dim=-1)
        return gradient, alone

    def _gradient_at(self, pooled: Tensor, direction: Tensor) -> Tensor:
        """Back through the normalisation, the residual MLP with its tanh GELU, and the layer norm."""
        norm, mlp = self.pooling.layernorm, self.pooling.mlp
        centred = pooled - pooled.mean(-1, keepdim=True)
        inverse_deviation = (centred.square().mean(-1, keepdim=True) + norm.eps).rsqrt()
        standard = centred * inverse_deviation
        hidden = mlp.fc1(standard * norm.weight + norm.bias)
        embedding = pooled + mlp.fc2(mlp.activation_fn(hidden))
        length = embedding.norm(dim=-1, keepdim=True)
        features = embedding / length
        at_embedding = (direction - features * (features * direction).sum(-1, keepdim=True)) / length

        scale = math.sqrt(2 / math.pi)
        tanh = torch.tanh(scale * (hidden + 0.044715 * hidden**3))
        slope = 0.5 * (1 + tanh) + 0.5 * hidden * (1 - tanh**2) * scale * (1 + 3 * 0.044715 * hidden**2)
        at_standard = (at_embedding @ mlp.fc2.weight * slope) @ mlp.fc1.weight * norm.weight
        radial = standard * (at_standard * standard).mean(-1, keepdim=True)
        at_pooled: Tensor = at_embedding + inverse_deviation * (
            at_standard - at_standard.mean(-1, keepdim=True) - radial
        )
        return at_pooled
