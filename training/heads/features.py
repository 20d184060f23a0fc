"""A head's inputs for labelled posts. Whatever a frozen model computed is cached on disk, by content."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image
from rich.console import Console
from rich.progress import track
from torch import Tensor
from transformers import AutoTokenizer

import inference
from exporters import sources
from exporters.hub import TEXT_ENCODER, pretrained
from exporters.modules.backbones import Backbone
from exporters.parts.text import load_text_classifier
from inference.arrays import Array
from inference.detectors.clip import clip_ids, clip_pixels
from inference.detectors.text_encoder import OVERLAP, WINDOW
from inference.errors import BadPost, SetupError
from inference.ocr.reader import CaptionReader
from inference.ocr.shapes import OcrGraph
from inference.ocr.tesseract import Tesseract
from inference.pictures.decode import Picture, as_shown
from inference.runtime.bundle import TEXT_VERSION, HeadInput, checksum
from inference.runtime.graph import Graph
from inference.settings import InferenceSettings
from inference.text.normalise import normalise
from inference.text.tokens import Normalised
from inference.text.vocabulary import Vocabulary
from training.datasets.layouts import Sample
from training.loop import padded

T = TypeVar("T")
_READING_CODE = ("ocr/*.py", "lettering/ink.py", "text/*.py", "languages/*.py", "pictures/decode.py")


def first_frame(path: Path) -> Image.Image:
    try:
        return as_shown(next(Picture.open(path.read_bytes()).frames()))[0]
    except BadPost as error:
        raise SetupError(f"{path}: {error.message}") from None


class Features:
    def __init__(self, backbone: Backbone, settings: InferenceSettings) -> None:
        self.backbone, self.settings = backbone, settings

    def of(self, kind: HeadInput, samples: Sequence[Sample], vocabulary: Vocabulary | None = None) -> Tensor:
        """As the worker would give it to the head: a post with no picture has zeros for one."""
        if kind == "pixels":
            return torch.from_numpy(np.stack([self._pixels(sample.image) for sample in samples]))
        if kind == "picture_features":
            paths = [sample.image for sample in samples if sample.image]
            found = dict(
                zip(paths, self._by_file(f"{self.backbone.slug}/picture", paths, self._encode_pictures), strict=True)
            )
            blank = np.zeros_like(next(iter(found.values())) if found else self._encode_pictures([None])[0])
            return torch.from_numpy(np.stack([found[s.image] if s.image else blank for s in samples]))
        is_interpretation = kind == "interpretation_features"
        texts = [normalise(s.interpretation or "") for s in samples] if is_interpretation else self.texts(samples)
        if kind == "word_ids":
            assert vocabulary is not None
            return torch.tensor([vocabulary.encode(text) for text in texts])
        read = [text.text() for text in texts]
        if kind == "clip_text_features":
            return self.clip_texts(read)
        return self._by_text(
            f"text-windows-{checksum(sources.TEXT_ADAPTERS[TEXT_VERSION])[:12]}", read, self._encode_texts
        )

    def texts(self, samples: Sequence[Sample]) -> list[Normalised]:
        return [normalise(caption) for caption in self.captions(samples)]

    def captions(self, samples: Sequence[Sample]) -> list[str]:
        unread = [sample.image for sample in samples if sample.text is None and sample.image]
        read = self._by_file(f"captions-{self._reading_version}", unread, self._read) if unread else []
        captions = dict(zip(unread, read, strict=True))
        return [str(captions[s.image]) if s.text is None and s.image else s.text or "" for s in samples]

    def clip_texts(self, texts: Sequence[str]) -> Tensor:
        def encode(batch: Sequence[str]) -> Any:
            return self.backbone.text(
                torch.from_numpy(clip_ids(batch, self.backbone.tokenizer, self.backbone.spec))
            ).numpy()

        return self._by_text(f"{self.backbone.slug}/text", texts, encode)

    def _pixels(self, path: Path | None) -> Array:
        size = self.backbone.spec.size
        return clip_pixels(first_frame(path), self.backbone.spec) if path else np.zeros((size, size, 3), np.uint8)

    def _encode_pictures(self, paths: Sequence[Path | None]) -> Any:
        return self.backbone.picture(torch.from_numpy(np.stack([self._pixels(path) for path in paths]))).numpy()

    def _encode_texts(self, texts: Sequence[str]) -> Any:
        """The mean over each text's windows, as when serving."""
        model, tokenizer = self._text_model
        cut = tokenizer(list(texts), truncation=True, max_length=WINDOW, stride=OVERLAP, return_overflowing_tokens=True)
        encoded = model(*padded(cut.input_ids, tokenizer.pad_token_id))[1].numpy()
        return [encoded[np.array(cut.overflow_to_sample_mapping) == index].mean(axis=0) for index in range(len(texts))]

    def _read(self, paths: Sequence[Path]) -> list[Array]:
        return [np.array(self.reader.read(first_frame(path)).text) for path in paths]

    @cached_property
    def _text_model(self) -> tuple[Any, Any]:
        return load_text_classifier(), pretrained(AutoTokenizer, TEXT_ENCODER)

    @cached_property
    def _reading_version(self) -> str:
        """Changes with whatever a caption depends on. The code's own checksum cannot be forgotten, as a number can."""
        code = sorted(path for pattern in _READING_CODE for path in Path(inference.__file__).parent.glob(pattern))
        files = [checksum(path) for path in (*sources.ocr_models().values(), *code)]
        programs = version("rapidocr"), Tesseract(self.settings.tesseract).version
        return hashlib.sha256(repr((files, programs)).encode()).hexdigest()[:12]

    @cached_property
    def reader(self) -> CaptionReader:
        return CaptionReader(lambda name: OcrGraph(Graph(sources.ocr_models()[name])), self.settings.tesseract)

    def _by_file(self, name: str, paths: Sequence[Path], compute: Callable[[Sequence[Path]], Any]) -> list[Array]:
        return self._cached(name, [checksum(path) for path in paths], paths, compute)

    def _by_text(self, name: str, texts: Sequence[str], compute: Callable[[Sequence[str]], Any]) -> Tensor:
        keys = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
        return torch.from_numpy(np.stack(self._cached(name, keys, texts, compute)))

    def _cached(
        self, name: str, keys: Sequence[str], items: Sequence[T], compute: Callable[[Sequence[T]], Any]
    ) -> list[Array]:
        folder = self.settings.cache_dir / "features" / name
        folder.mkdir(parents=True, exist_ok=True)
        missing = {key: item for key, item in zip(keys, items, strict=True) if not (folder / f"{key}.npy").exists()}
        order = sorted(missing, key=lambda key: len(str(missing[key])))  # Texts of one length need no padding.
        for start in track(
            range(0, len(order), 8), f"Encoding: {name}", console=Console(stderr=True), disable=not order
        ):
            batch = order[start : start + 8]
            for key, value in zip(batch, compute([missing[key] for key in batch]), strict=True):
                np.save(folder / f"{key}.partial.npy", value)
                (folder / f"{key}.partial.npy").replace(folder / f"{key}.npy")
        return [np.load(folder / f"{key}.npy") for key in keys]
