"""Any `transformers` or `open_clip` CLIP model, behind one interface."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from exporters.graphs.export import HalfEmbedding
from exporters.hub import pretrained
from inference.errors import SetupError
from inference.runtime.bundle import ClipSpec

_OPEN_CLIP = "open_clip:"


class PictureEncoder(nn.Module):
    """Bytes, height by width by RGB, to unit features."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, tower: nn.Module, embed: Callable[[Any, Tensor], Tensor], mean: Any, deviation: Any) -> None:
        super().__init__()
        self.tower, self._embed = tower, embed
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(3, 1, 1))

    def scaled(self, pixels: Tensor) -> Tensor:
        return (pixels.float().permute(0, 3, 1, 2) - self.mean) / self.deviation

    def forward(self, pixels: Tensor) -> Tensor:
        return nn.functional.normalize(self._embed(self.tower, self.scaled(pixels)), dim=-1)

    def blocks(self) -> list[nn.Module]:
        """The encoder's repeated blocks, first to last."""
        stacks = [module for module in self.tower.modules() if isinstance(module, nn.ModuleList | nn.Sequential)]
        return list(max(stacks, key=lambda stack: sum(p.numel() for p in stack.parameters())).children())


class TextEncoder(nn.Module):
    def __init__(self, tower: nn.Module, embed: Callable[[Any, Tensor], Tensor]) -> None:
        super().__init__()
        self.tower, self._embed = tower, embed

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.normalize(self._embed(self.tower, ids), dim=-1)


@dataclass(frozen=True)
class Backbone:
    spec: ClipSpec
    picture: PictureEncoder
    text: TextEncoder
    tokenizer: Tokenizer
    revision: str

    @property
    def slug(self) -> str:
        """Names the folder of its cached features."""
        return re.sub(r"[^\w.-]", "--", f"{self.spec.name}@{self.revision}")

    def made_up_pixels(self, count: int) -> Tensor:
        """Return random blotches, as the picture encoder takes pictures."""
        blotches = nn.functional.interpolate(255 * torch.rand(count, 3, 8, 8), self.spec.size, mode="bilinear")
        return blotches.permute(0, 2, 3, 1).to(torch.uint8).contiguous()


def load_backbone(name: str, revision: str | None = None) -> Backbone:
    """`name` is a folder or `REPO[@REVISION]` for `transformers`, or `open_clip:MODEL[:PRETRAINED]`."""
    try:
        return _from_open_clip(name) if name.startswith(_OPEN_CLIP) else _from_transformers(name, revision)
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        raise SetupError(f"Cannot load {name} as a CLIP model: {str(error).splitlines()[0]}") from error


def _from_transformers(name: str, revision: str | None) -> Backbone:
    source = f"{name.partition('@')[0]}@{revision}" if revision else name
    model = pretrained(AutoModel, source, dtype=torch.float32).eval().requires_grad_(False)
    processor, tokenizer = pretrained(AutoImageProcessor, source), pretrained(AutoTokenizer, source)
    model.text_model.embeddings.token_embedding = HalfEmbedding(model.text_model.embeddings.token_embedding)

    def embed(tower: Any, inputs: Tensor) -> Any:
        return tower.project(tower.encode(inputs).pooler_output)

    picture = nn.ModuleDict(
        {"encode": model.vision_model, "project": getattr(model, "visual_projection", nn.Identity())}
    )
    text = nn.ModuleDict({"encode": model.text_model, "project": getattr(model, "text_projection", nn.Identity())})
    spec = ClipSpec(
        name=name,
        size=model.config.vision_config.image_size,
        resample=int(processor.resample),
        context=model.config.text_config.max_position_embeddings,
        pad_id=tokenizer.pad_token_id,
        logit_scale=model.logit_scale.exp().item(),
    )
    return Backbone(
        spec,
        PictureEncoder(picture, embed, processor.image_mean, processor.image_std),
        TextEncoder(text, embed),
        tokenizer.backend_tokenizer,
        str(getattr(model.config, "_commit_hash", None) or "local"),
    )


def _from_open_clip(name: str) -> Backbone:
    import open_clip  # It takes seconds to import, and the default backbone does not need it.

    architecture, weights = name.removeprefix(_OPEN_CLIP), None
    if not architecture.startswith(("hf-hub:", "local-dir:")):
        architecture, _, weights = architecture.partition(":")
    model = open_clip.create_model(architecture, weights or None, require_pretrained=True)
    model.eval().requires_grad_(False)
    # Its fused attention path has no ONNX form.
    torch.backends.mha.set_fastpath_enabled(False)
    config, source = model.visual.preprocess_cfg, open_clip.get_tokenizer(architecture)
    wrapped = getattr(source, "tokenizer", None)
    spec = ClipSpec(
        name=name,
        size=config["size"] if isinstance(config["size"], int) else config["size"][0],
        resample=Image.Resampling.BILINEAR if config["interpolation"] == "bilinear" else Image.Resampling.BICUBIC,
        context=source.context_length,
        pad_id=wrapped.pad_token_id if wrapped else 0,
        logit_scale=model.logit_scale.exp().item(),
    )
    return Backbone(
        spec,
        PictureEncoder(model.visual, lambda tower, pixels: tower(pixels), config["mean"], config["std"]),
        TextEncoder(model, lambda tower, ids: tower.encode_text(ids)),
        wrapped.backend_tokenizer if wrapped else _portable_tokenizer(source),
        weights or "local",
    )


def _portable_tokenizer(source: Any) -> Tokenizer:
    """CLIP's byte-pair tokenizer in the `tokenizers` format, which the worker can load without PyTorch."""
    merges = sorted(source.bpe_ranks, key=source.bpe_ranks.get)
    tokenizer = Tokenizer(models.BPE(dict(source.encoder), merges, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.NFC()
    words = Regex(r"'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(words, "removed", invert=True), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    ends = [("<start>", source.sot_token_id), ("<end>", source.eot_token_id)]
    tokenizer.post_processor = processors.TemplateProcessing("<start> $A <end>", special_tokens=ends)
    return tokenizer
