"""The local rewriter's encoder and decoder step."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoTokenizer

from exporters.graphs.export import export_graph
from exporters.graphs.faster import write_forms
from exporters.graphs.int8 import write_int8_weights
from exporters.hub import REWRITER, pretrained
from exporters.modules.adapters import load_trained
from exporters.modules.rewriter_model import RewriterEncoder, RewriterStep, adapted_rewriter
from inference.runtime.bundle import graph_file


def write(folder: Path, adapter: Path, forms: Sequence[str]) -> float:
    model, drifts = adapted_rewriter(), []
    load_trained(model, adapter)
    encoder, short, long = RewriterEncoder(model), torch.randint(3, 999, (2, 7)), torch.randint(3, 999, (3, 12))

    def step(ids: Tensor, past: int) -> dict[str, Tensor]:
        memory = encoder(ids)
        return {"token": ids[:, 0].clone(), "past": memory[:, :, :, :past].clone(), "memory": memory}

    for name, module, outputs, example, trial in (
        ("rewriter-encoder", encoder, ["memory"], {"ids": short}, {"ids": long}),
        ("rewriter-step", RewriterStep(model), ["likelihoods", "present"], step(short, 4), step(long, 1)),
    ):
        drifts.append(export_graph(module, folder / graph_file(name), outputs, example, trial))
        feed = {key: value.numpy() for key, value in trial.items()}
        write_forms(folder / graph_file(name), forms, feed, in_int8=write_int8_weights)
    pretrained(AutoTokenizer, REWRITER).backend_tokenizer.save(str(folder / "rewriter.tokenizer.json"), pretty=False)
    return max(drifts)
