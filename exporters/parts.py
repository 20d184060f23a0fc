"""Each part of a bundle: its module, and the inputs on which it is exported and checked."""

import copy
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoTokenizer

from exporters import probes, sources
from exporters.graphs.export import HalfEmbedding, export_graph
from exporters.graphs.faster import write_faster
from exporters.graphs.fp16 import write_fp16
from exporters.graphs.int8 import write_int8, write_int8_weights
from exporters.graphs.ocr_int8 import write_ocr_int8
from exporters.graphs.ocr_models import write_detector, write_recogniser
from exporters.hub import PROOFREADER, REWRITER, TEXT_ENCODER, pretrained
from exporters.modules.adapters import load_trained
from exporters.modules.attribution import Attribution, FeaturesAndPatches, attention_pooling
from exporters.modules.backbones import Backbone
from exporters.modules.context_model import WIDTH, InContext
from exporters.modules.head_models import Calibrated, Fusion, HateMeNot, IntMeme, MemeDetoxNet, Network
from exporters.modules.proofreader_model import Surprises
from exporters.modules.rewriter_model import RewriterEncoder, RewriterStep, adapted_rewriter
from exporters.modules.text_model import TextClassifier, WithTopics
from exporters.sources import HeadFile
from inference.detectors import context, prompts
from inference.detectors.clip import clip_ids, clip_pixels
from inference.detox import proofreader
from inference.ocr.paddle import as_input
from inference.ocr.shapes import DETECT, RECOGNISE
from inference.runtime.bundle import FUSED, TEXT_OUTPUTS, TEXT_VERSION, Bundle, HeadInput, graph_file, older_text_graph
from inference.text import vocabulary

_SENTENCES = ["a short one", "ये वाक्य हिंदी में है", "and one that is rather longer than both of the others, for padding"]
Inputs = dict[str, Tensor]


def build_network(architecture: str, classes: int, sizes: dict[str, int], backbone: Backbone) -> Network:
    if architecture == "memedetoxnet":
        encoder = copy.deepcopy(backbone.picture) if sizes["tuned_blocks"] else None
        return MemeDetoxNet(classes, **sizes, encoder=encoder)
    if architecture == "intmeme":
        return IntMeme(classes, **sizes)
    return Fusion(classes, **sizes) if architecture == "fusion" else HateMeNot(classes, **sizes)


def load_head(folder: Path, head: HeadFile, backbone: Backbone) -> Calibrated:
    classes = len(head.spec.classes)
    model = Calibrated(build_network(head.spec.architecture, classes, head.sizes, backbone), classes)
    load_trained(model, folder / "weights.safetensors")
    return model


def load_text_classifier(version: int = TEXT_VERSION) -> TextClassifier:
    model = TextClassifier(TEXT_OUTPUTS[version])
    load_trained(model, sources.TEXT_ADAPTERS[version])
    return model


def _padded(tokenizer: Any, texts: Sequence[str]) -> Inputs:
    encoded = tokenizer(list(texts), padding=True, return_tensors="pt")
    return {"ids": encoded.input_ids, "mask": encoded.attention_mask}


@dataclass
class Parts:
    """Writes parts into a folder, and keeps what the manifest will say of them."""

    folder: Path
    backbone: Backbone
    drift: dict[str, float] = field(default_factory=dict)

    def copy_common(self, donor: Bundle) -> None:
        """In place of `ocr`, `text`, `rewriter` and `proofreader`."""
        common = ("ocr-", "text", context.GRAPH, "rewriter", proofreader.GRAPH)
        for name in (name for name in donor.manifest.checksums if name.startswith(common)):
            shutil.copyfile(donor.file(name), self.folder / name)
        self.drift |= {name: drift for name, drift in donor.manifest.drift.items() if name.startswith(common)}

    def ocr(self) -> None:
        meme = np.asarray(probes.pictures(2, seed=1)[1])
        for name, write, trial in (
            (DETECT, write_detector, as_input(meme, 544, 544)),
            (RECOGNISE, write_recogniser, as_input(meme[5:55], 640, 32)),
        ):
            write(sources.ocr_models()[name], self.folder / graph_file(name))
            write_faster(self.folder, name, {"x": trial})
            write_ocr_int8(self.folder / graph_file(name), self.folder / graph_file(name, "int8"))

    def text(self) -> None:
        tokenizer = self._text_graph("text", TEXT_VERSION)
        rows = [np.array([ids]) for ids in tokenizer(probes.SENTENCES).input_ids]
        trial, *calibration = ({"ids": ids, "mask": np.ones_like(ids)} for ids in rows)
        write_faster(self.folder, "text", trial, calibration)
        self._save_tokenizer("text", tokenizer.backend_tokenizer)
        self._context()

    def older_text(self, version: int) -> None:
        """In fp32 alone: each faster form would add 200 MB to a bundle that may never run it."""
        self._text_graph(older_text_graph(version), version)

    def clip_picture(self) -> None:
        example, trial = {"pixels": self._pixels(2)}, {"pixels": self._pixels(1)}
        pooling = attention_pooling(self.backbone.picture)
        encoder = FeaturesAndPatches(self.backbone.picture, pooling) if pooling else self.backbone.picture
        self._export("clip-picture", encoder, ["features", "patches"] if pooling else ["features"], example, trial)
        feeds = [{"pixels": clip_pixels(picture, self.backbone.spec)[None]} for picture in probes.pictures(13, seed=0)]
        write_faster(self.folder, "clip-picture", feeds[-1], feeds[:-1])
        write_fp16(*(self.folder / graph_file("clip-picture", form) for form in ("fp32", FUSED)), fused=True)
        if pooling is None:
            return
        features, patches = encoder(example["pixels"])
        example = {"patches": patches, "direction": torch.randn_like(features)}
        trial = {name: value[1:] for name, value in example.items()}
        self._export("attribution", Attribution(pooling), ["gradient", "patch_features"], example, trial)

    def clip_text(self) -> None:
        def ids(texts: list[str]) -> Tensor:
            return torch.from_numpy(clip_ids(texts, self.backbone.tokenizer, self.backbone.spec))

        self._export(
            "clip-text", self.backbone.text, ["features"], {"ids": ids(_SENTENCES[:2])}, {"ids": ids(_SENTENCES)}
        )
        self._save_tokenizer("clip-text", self.backbone.tokenizer)
        embedded: dict[str, Any] = {
            name: self.backbone.text(ids([prompts.as_caption(subject) for subject in subjects])).numpy()
            for name, subjects in sources.PROMPT_SETS.items()
        }
        np.savez(self.folder / "prompts.npz", **embedded)

    def head(self, folder: Path, head: HeadFile) -> None:
        name, width = f"head-{head.spec.name}", self.backbone.picture(self._pixels(1)).shape[1]

        def made_up(kind: HeadInput, count: int) -> Tensor:
            if kind == "pixels":
                return self._pixels(count)
            if kind == "word_ids":
                return torch.randint(head.sizes["words"], (count, vocabulary.LENGTH))
            size = width
            if kind in {"text_features", "interpretation_features"}:
                size = head.sizes.get("text_width") or head.sizes["width"] - width
            return nn.functional.normalize(torch.randn(count, size), dim=1)

        example, trial = ({str(kind): made_up(kind, count) for kind in head.spec.inputs} for count in (2, 3))
        self._export(name, load_head(folder, head, self.backbone), ["probabilities"], example, trial)
        if "word_ids" in head.spec.inputs:
            shutil.copyfile(folder / "vocabulary.json", self.folder / f"{name}.vocabulary.json")

    def rewriter(self) -> None:
        model, tokenizer = adapted_rewriter(), pretrained(AutoTokenizer, REWRITER)
        load_trained(model, sources.REWRITER_ADAPTER)
        encoder = RewriterEncoder(model)
        short, long = ({"ids": torch.randint(3, 999, shape)} for shape in ((2, 7), (3, 12)))
        self._export("rewriter-encoder", encoder, ["memory"], short, long)

        def step(ids: Tensor, past: int) -> Inputs:
            memory = encoder(ids)
            return {"token": ids[:, 0].clone(), "past": memory[:, :, :, :past].clone(), "memory": memory}

        example, trial = step(short["ids"], 4), step(long["ids"], 1)
        self._export("rewriter-step", RewriterStep(model), ["likelihoods", "present"], example, trial)
        for name in ("rewriter-encoder", "rewriter-step"):
            write_int8_weights(self.folder / graph_file(name), self.folder / graph_file(name, "int8"))
        self._save_tokenizer("rewriter", tokenizer.backend_tokenizer)

    def proofreader(self) -> None:
        name, model, tokenizer = proofreader.GRAPH, Surprises(), pretrained(AutoTokenizer, PROOFREADER)
        rows = [torch.tensor([tokenizer(proofreader.OPENING + each).input_ids]) for each in probes.SENTENCES]
        self._export(name, model, ["surprises"], {"ids": rows[0]}, {"ids": rows[2]})
        feeds = [{"ids": row.numpy()} for row in rows]
        write_int8(self.folder / graph_file(name), self.folder / graph_file(name, "int8"), feeds)
        self._save_tokenizer(name, tokenizer.backend_tokenizer)

    def _context(self) -> None:
        model = InContext()
        load_trained(model, sources.CONTEXT_WEIGHTS)
        example, trial = ({"words": model.centre + 2 * model.spread * torch.randn(n, WIDTH)} for n in (2, 9))
        self._export(context.GRAPH, model, ["scores"], example, trial)

    def _text_graph(self, name: str, version: int) -> Any:
        """Returns the tokenizer, which every version shares."""
        model, tokenizer = load_text_classifier(version), pretrained(AutoTokenizer, TEXT_ENCODER)
        model.encoder.set_input_embeddings(HalfEmbedding(model.encoder.get_input_embeddings()))
        model.encoder.set_attn_implementation("eager")
        example, trial = (_padded(tokenizer, _SENTENCES[:count]) for count in (2, 3))
        self._export(name, WithTopics(model), ["logits", "features", "topics"], example, trial)
        return tokenizer

    def _pixels(self, count: int) -> Tensor:
        size = self.backbone.spec.size
        blotches = nn.functional.interpolate(255 * torch.rand(count, 3, 8, 8), (size, size), mode="bilinear")
        return blotches.permute(0, 2, 3, 1).to(torch.uint8).contiguous()

    def _export(self, name: str, module: nn.Module, outputs: list[str], example: Inputs, trial: Inputs) -> None:
        self.drift[name] = export_graph(module, self.folder / f"{name}.onnx", outputs, example, trial)

    def _save_tokenizer(self, name: str, tokenizer: Any) -> None:
        tokenizer.save(str(self.folder / f"{name}.tokenizer.json"), pretty=False)
