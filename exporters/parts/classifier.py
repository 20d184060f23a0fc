"""An operator's `transformers` classifier.

Its graph takes one text or picture at a time, in fp32. Padding and rounding are safe only in models that we know.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode
from transformers import (
    AutoConfig,
    AutoImageProcessor,
    AutoModelForImageClassification,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from exporters import probes
from exporters.classifiers.option import first_line, reads_pictures
from exporters.classifiers.preprocessing import Scaling, framing_of
from exporters.graphs.export import MOST_DRIFT, HalfEmbedding, ParityError, drift, export_graph
from exporters.hub import pretrained
from inference.errors import SetupError
from inference.pictures.framing import framed
from inference.runtime.bundle import ClassifierSpec, graph_file
from inference.runtime.graph import Graph

_LONGEST_WINDOW = 512
_MOST_BYTES = 2_100_000_000
"""What one ONNX file holds."""


class _OfText(nn.Module):
    def __init__(self, model: Any, *, takes_types: bool) -> None:
        super().__init__()
        self.model, self._takes_types = model, takes_types

    def forward(self, ids: Tensor, types: Tensor) -> Any:
        given = {"token_type_ids": types} if self._takes_types else {}
        return self.model(input_ids=ids, attention_mask=torch.ones_like(ids), **given).logits


class _OfPicture(nn.Module):
    def __init__(self, model: Any, scaling: Scaling) -> None:
        super().__init__()
        self.model, self.scaling = model, scaling

    def forward(self, pixels: Tensor) -> Any:
        return self.model(pixel_values=self.scaling(pixels)).logits


def write(folder: Path, spec: ClassifierSpec) -> float:
    source = spec.source if Path(spec.source).is_dir() else f"{spec.source}@{spec.revision}"
    path = folder / graph_file(spec.graph)
    try:
        prepare = _for_pictures if reads_pictures(pretrained(AutoConfig, source)) else _for_text
        module, inputs, found = prepare(source, path)
        example, trial, *others = inputs
        first = export_graph(module, path, ["logits"], example, trial)
        graph = Graph(path)
        if not (worst := max(first, *(drift(module, graph, each) for each in others))) <= MOST_DRIFT:
            raise ParityError(f"{spec.source} cannot be exported: its graph differs from it by {worst:.2g}")
        with FlopCounterMode(display=False) as counter:
            module(*inputs[-1].values())
    except SetupError:
        raise
    except Exception as error:  # Each architecture fails in its own way.
        raise SetupError(f"{spec.source} cannot be exported: {first_line(error.__cause__ or error)}") from error
    exported = spec.model_copy(update=found | {"operations": counter.get_total_flops()})
    path.with_suffix(".json").write_text(exported.model_dump_json(), encoding="utf-8")
    return worst


def _for_text(source: str, path: Path) -> tuple[nn.Module, list[dict[str, Tensor]], dict[str, Any]]:
    """Return the module, inputs that end with the largest, and what the worker must know."""
    model, tokenizer = _load(AutoModelForSequenceClassification, source), pretrained(AutoTokenizer, source)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise SetupError(f"The {type(tokenizer).__name__} of {source} has no form for the `tokenizers` library")
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # `transformers` makes up an empty one.
        raise SetupError(f"{source} has no tokenizer: save it beside the model with `save_pretrained`")
    positions = getattr(model.config, "max_position_embeddings", 0)
    for name, table in model.named_modules():
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            positions -= table.padding_idx + 1  # RoBERTa counts from there.
    window = min(tokenizer.model_max_length, positions if positions > 0 else _LONGEST_WINDOW, _LONGEST_WINDOW)
    inputs, longest = [], " ".join(probes.SENTENCES * 4)
    for text in (probes.SENTENCES[0], "hello there", "a", longest):
        (encoding,) = tokenizer(text, truncation=True, max_length=window).encodings
        inputs.append({"ids": torch.tensor([encoding.ids]), "types": torch.tensor([encoding.type_ids])})
    tokenizer.backend_tokenizer.save(str(path.with_suffix(".tokenizer.json")), pretty=False)
    return _OfText(model, takes_types="token_type_ids" in tokenizer.model_input_names), inputs, {"window": window}


def _for_pictures(source: str, _: Path) -> tuple[nn.Module, list[dict[str, Tensor]], dict[str, Any]]:
    model, processor = _load(AutoModelForImageClassification, source), pretrained(AutoImageProcessor, source)
    framing = framing_of(source, processor)
    inputs = [{"pixels": torch.tensor(framed(picture, framing))[None]} for picture in probes.pictures(3, seed=1)]
    return _OfPicture(model, Scaling(processor)), inputs, {"framing": framing}


def _load(kind: Any, source: str) -> Any:
    # DeBERTa's module is still decorated with it, and PyTorch has dropped it.
    vars(torch.jit).setdefault("script", lambda function: function)
    config = pretrained(AutoConfig, source)
    (getattr(config, "model_args", None) or {}).pop("num_classes", None)  # `timm` saves it, and would get it twice.
    options = {"dtype": torch.float32, "attn_implementation": "eager", "output_loading_info": True}
    model, loading = pretrained(kind, source, config=config, **options)
    if loading["missing_keys"]:
        raise SetupError(f"{source} is not a trained classifier: it has no weights for {min(loading['missing_keys'])}")
    model.config.use_cache = False
    if _size(model) > _MOST_BYTES and type(words := model.get_input_embeddings()) is nn.Embedding:
        model.set_input_embeddings(HalfEmbedding(words))
    if _size(model) > _MOST_BYTES:
        raise SetupError(f"{source} has {_size(model) / 1e9:.1f} GB of weights, and a graph may have 2.1")
    return model.eval().requires_grad_(False)


def _size(model: nn.Module) -> int:
    return sum(each.nbytes for each in model.parameters())
