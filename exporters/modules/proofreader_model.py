"""The proofreader: a small language model, as it was published, that says how surprising each token is."""

from typing import Any

from torch import Tensor, nn
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from exporters.graphs.export import HalfEmbedding
from exporters.hub import PROOFREADER, pretrained


class Surprises(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        model: Any = pretrained(AutoModelForCausalLM, PROOFREADER, attn_implementation="eager")
        model.transformer.wte = HalfEmbedding(model.transformer.wte)
        self.model = model
        # GPT-2's own layers export as Gemm, which `write_int8` leaves in fp32.
        for name, layer in list(self.model.named_modules()):
            if isinstance(layer, Conv1D):
                linear = nn.Linear(*layer.weight.shape)
                linear.weight, linear.bias = nn.Parameter(layer.weight.T.contiguous()), layer.bias
                self.model.set_submodule(name, linear)
        self.eval().requires_grad_(False)

    def forward(self, ids: Tensor) -> Tensor:
        """The negative log-likelihood of each token but the first."""
        logits: Tensor = self.model(input_ids=ids[:, :-1], use_cache=False).logits
        return -logits.log_softmax(-1).gather(2, ids[:, 1:, None])[..., 0]
