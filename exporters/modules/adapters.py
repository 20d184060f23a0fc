"""LoRA adapters: adding one to a model, and storing only what was trained."""

from collections.abc import Sequence
from pathlib import Path

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save
from torch import nn


def add_adapter(model: nn.Module, targets: str | Sequence[str], rank: int) -> None:
    """Freeze `model` and give the named linear layers (a pattern, or name endings) an adapter."""
    modules = targets if isinstance(targets, str) else list(targets)
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=modules), model)


def save_trained(model: nn.Module, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # `save_file` would make the file readable by its owner alone.
    path.write_bytes(save({name: p.detach().half().cpu() for name, p in model.named_parameters() if p.requires_grad}))


def load_trained(model: nn.Module, path: Path) -> None:
    """Load what `save_trained` wrote, and fold any adapter into the weights that it adapts."""
    weights = load_file(path)
    expected = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    if differing := expected ^ weights.keys():
        raise ValueError(f"{path} was trained for another architecture: it differs in {min(differing)}")
    model.load_state_dict(weights, strict=False)
    for name, module in list(model.named_modules()):
        if isinstance(module, LoraLayer):
            module.merge()
            model.set_submodule(name, module.get_base_layer())
    model.eval().requires_grad_(False)
