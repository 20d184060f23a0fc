"""What heat maps are made from. The gradient is written as a forward pass, since ONNX Runtime has no autograd."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from exporters.modules.pooling import query_probes


class Attribution(nn.Module):
    def __init__(self, pooling: Any) -> None:
        super().__init__()
        self.pooling = pooling

    def forward(self, patches: Tensor, direction: Tensor) -> tuple[Tensor, Tensor]:
        """Return the patches' mean gradient of `features · direction`, and each patch's features if pooled alone."""
        attention = self.pooling.attention
        heads, width = attention.num_heads, attention.head_dim
        to_value, value_bias = attention.in_proj_weight.chunk(3)[2], attention.in_proj_bias.chunk(3)[2]
        weights = (patches @ query_probes(self.pooling).T).softmax(dim=1)
        values = (patches @ to_value.T + value_bias).unflatten(-1, (heads, width))
        pooled = attention.out_proj((weights.unsqueeze(-1) * values).sum(1).flatten(1))

        # The softmax's own gradient sums to nothing over the patches, and each head's weights to one.
        gradient = self._gradient_at(pooled, direction) @ attention.out_proj.weight @ to_value / patches.shape[1]

        alone = attention.out_proj(values.flatten(2))
        alone = nn.functional.normalize(alone + self.pooling.mlp(self.pooling.layernorm(alone)), dim=-1)
        return gradient.unsqueeze(1), alone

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
