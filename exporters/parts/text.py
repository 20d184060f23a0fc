"""The text model, and any older one that a head reads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

from exporters import probes, sources
from exporters.graphs.export import HalfEmbedding, export_graph
from exporters.graphs.faster import write_forms
from exporters.hub import TEXT_ENCODER, pretrained
from exporters.modules.adapters import load_trained
from exporters.modules.changes import load_changes
from exporters.modules.text_model import ADAPTED, TextClassifier, WithTopics
from inference.runtime.bundle import TEXT_OUTPUTS, TEXT_VERSION, graph_file


def load_text_classifier(version: int = TEXT_VERSION) -> TextClassifier:
    is_adapter = version <= 2
    model = TextClassifier(TEXT_OUTPUTS[version], adapted=ADAPTED if is_adapter else None)
    (load_trained if is_adapter else load_changes)(model, sources.TEXT_ADAPTERS[version])
    return model


def write(folder: Path, name: str, version: int, forms: Sequence[str]) -> float:
    model, tokenizer = load_text_classifier(version), pretrained(AutoTokenizer, TEXT_ENCODER)
    model.encoder.set_input_embeddings(HalfEmbedding(model.encoder.get_input_embeddings()))
    model.encoder.set_attn_implementation("eager")
    padded = (tokenizer(probes.UNEVEN_SENTENCES[:count], padding=True, return_tensors="pt") for count in (2, 3))
    example, trial = ({"ids": each.input_ids, "mask": each.attention_mask} for each in padded)
    path = folder / graph_file(name)
    drift = export_graph(WithTopics(model), path, ["logits", "features", "topics"], example, trial)
    if version == TEXT_VERSION:  # Every version reads this one's tokenizer.
        rows = [np.array([ids]) for ids in tokenizer(probes.SENTENCES).input_ids]
        feeds = [{"ids": ids, "mask": np.ones_like(ids)} for ids in rows]
        write_forms(path, forms, feeds[0], feeds[1:], feeds)
        tokenizer.backend_tokenizer.save(str(path.with_suffix(".tokenizer.json")), pretty=False)
    return drift
