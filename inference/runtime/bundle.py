"""A bundle: one folder of ONNX graphs and tokenizers, described by its manifest."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError
from tokenizers import Tokenizer

from inference.errors import SetupError, summarise
from inference.runtime.normalisation import normalisation_version
from inference.scores import ABUSE, HARM, PROMPTS

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
FUSED = "fp16-fused"
"""A form of a graph for CUDA alone. TensorRT fuses attention by itself, and only from its parts."""
TEXT_VERSION = 2
TEXT_OUTPUTS = {
    1: ("hate", "abuse"),
    2: ("hate", "threat", "self_harm", "sexual", "personal_data", "insult", "profanity"),
}
"""The outputs of each version of the text model. Stored bundles and heads name theirs, so none is ever changed."""

HeadInput = Literal[
    "picture_features", "text_features", "clip_text_features", "interpretation_features", "pixels", "word_ids"
]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ClipSpec(_Frozen):
    """How the CLIP model takes its input. Scaling of pixel values is inside the graph."""

    name: str
    size: int
    resample: int
    context: int
    pad_id: int
    logit_scale: float


class HeadSpec(_Frozen):
    """A trained classifier. Its score is the probability of any class but the first."""

    name: str
    architecture: str
    backbone: str
    classes: list[str]
    inputs: list[HeadInput]
    judges_text: bool = False
    interpreter: str | None = None
    """The model and prompt whose interpretations it was trained on, if it reads any."""
    text_version: int = 1
    """The text model whose normaliser and features it was trained on."""

    @property
    def reads_text_features(self) -> bool:
        return not {"text_features", "interpretation_features"}.isdisjoint(self.inputs)

    @property
    def score_name(self) -> str:
        return self.name if self.name == HARM.name or self.interpreter else f"custom.{self.name}"


class Manifest(_Frozen):
    format_version: int = FORMAT_VERSION
    sources: dict[str, str]
    clip: ClipSpec
    text_version: int = 1
    heads: list[HeadSpec]
    drift: dict[str, float]
    checksums: dict[str, str]

    @property
    def score_names(self) -> set[str]:
        return {*TEXT_OUTPUTS[self.text_version], ABUSE.name, *PROMPTS, *(head.score_name for head in self.heads)}


def older_text_graph(version: int) -> str:
    """The name of an earlier text model, which a bundle holds for the heads that were trained on it."""
    return f"text-{version}"


def graph_file(name: str, precision: str = "fp32") -> str:
    return f"{name}.onnx" if precision == "fp32" else f"{name}.{precision}.onnx"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            if fields.get("format_version", 0) > FORMAT_VERSION:
                raise SetupError(f"The bundle in {folder} was built by a newer memedetox: upgrade to open it")
            return cls(folder, Manifest.model_validate(fields))
        except FileNotFoundError:
            raise SetupError(f"No bundle in {folder}: build one with `memedetox export --out {folder}`") from None
        except (OSError, ValueError) as error:
            cause = summarise(error) if isinstance(error, ValidationError) else error
            raise SetupError(f"Cannot read {folder / MANIFEST}: {cause}") from None

    @cached_property
    def digest(self) -> str:
        """A hash of what the bundle was built from. Two builds from the same sources have the same."""
        return hashlib.sha256(json.dumps(self.manifest.sources, sort_keys=True).encode()).hexdigest()[:12]

    @cached_property
    def version(self) -> str:
        """The `model` of a verdict. It changes with the bundle, and with the code that normalises text for it."""
        return hashlib.sha256((self.digest + normalisation_version()).encode()).hexdigest()[:12]

    def has_graph(self, name: str, form: str = "fp32") -> bool:
        """An earlier release's bundle lacks some, and not every graph has every form."""
        return graph_file(name, form) in self.manifest.checksums

    def file(self, name: str) -> Path:
        """A file of the bundle, checked against the manifest: a damaged graph may load and judge wrongly."""
        path = self.folder / name
        if not path.is_file() or checksum(path) != self.manifest.checksums.get(name):
            raise SetupError(f"{path} is missing or damaged: delete {self.folder} and build the bundle again")
        return path

    def tokenizer(self, name: str) -> Tokenizer:
        tokenizer: Tokenizer = Tokenizer.from_file(str(self.file(f"{name}.tokenizer.json")))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
