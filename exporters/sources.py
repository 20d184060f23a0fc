"""What a bundle is built from. Free of PyTorch, so that the worker can ask which bundle it needs."""

import hashlib
import json
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

from pydantic import BaseModel, ValidationError

from exporters.hub import PROOFREADER, REVISIONS, REWRITER, TEXT_ENCODER
from inference.detectors import context, prompts
from inference.errors import SetupError, summarise
from inference.runtime.bundle import FORMAT_VERSION, TEXT_OUTPUTS, TEXT_VERSION, HeadSpec, checksum
from inference.scores import HARM, LOOK_ALIKES, PROMPTS

WEIGHTS = Path(__file__).parent / "weights"
TEXT_ADAPTERS = {version: WEIGHTS / f"text-{version}" / "adapter.safetensors" for version in TEXT_OUTPUTS}
REWRITER_ADAPTER = WEIGHTS / "rewriter" / "adapter.safetensors"
CONTEXT_WEIGHTS = WEIGHTS / "context" / "weights.safetensors"
HARM_HEAD = WEIGHTS / "harm"
INTERPRETED_HEAD = WEIGHTS / "interpreted"
HEAD_FORMAT_VERSION = 2
PROMPT_SETS: dict[str, Sequence[str]] = {
    **PROMPTS,
    **LOOK_ALIKES,
    "background": prompts.BACKGROUND,
    context.GRAPH: context.PROMPTS,
}
_RECIPE = ("parts.py", "probes.py", "graphs/*.py", "modules/*.py")
_OCR_MODELS = {"ocr-detect": "PP-OCRv6_det_small.onnx", "ocr-recognise": "PP-OCRv6_rec_small.onnx"}


def ocr_models() -> dict[str, Path]:
    folder = Path(str(distribution("rapidocr").locate_file("rapidocr/models")))
    return {name: folder / file for name, file in _OCR_MODELS.items()}


class HeadFile(BaseModel):
    """`head.json`, beside `weights.safetensors` and, for Hate Me Not, `vocabulary.json`."""

    format_version: int = HEAD_FORMAT_VERSION
    spec: HeadSpec
    sizes: dict[str, int]
    text_adapter: str | None = None
    """The checksum of the adapter whose features the head reads, if it reads any."""
    validation: dict[str, float] = {}

    @classmethod
    def read(cls, folder: Path) -> "HeadFile":
        try:
            head = cls.model_validate_json((folder / "head.json").read_bytes())
        except (OSError, ValidationError) as error:
            cause = summarise(error) if isinstance(error, ValidationError) else error.strerror
            raise SetupError(f"{folder} is not a head from `memedetox train`: head.json: {cause}") from None
        adapter = TEXT_ADAPTERS.get(head.spec.text_version)
        if (
            head.format_version > HEAD_FORMAT_VERSION
            or not adapter
            or head.text_adapter not in {None, checksum(adapter)}
        ):
            raise SetupError(f"The head in {folder} was trained by a newer memedetox: upgrade to open it")
        return head


def heads_to_bundle(folders: Sequence[Path]) -> dict[Path, HeadFile]:
    """The operator's heads, with each shipped one whose name they do not take."""
    heads = {folder: HeadFile.read(folder) for folder in folders}
    names = [head.spec.name for head in heads.values()]
    if len(set(names)) < len(names):
        raise SetupError("Two heads have one name: train one again with another --name")
    if HARM.name not in names:
        heads[HARM_HEAD] = HeadFile.read(HARM_HEAD)
    backbones = {head.spec.backbone for head in heads.values()}
    if len(backbones) > 1:
        found = " and ".join(sorted(backbones))
        raise SetupError(f"A bundle has one backbone, but its heads, `harm` among them, were trained on {found}")
    interpreted = HeadFile.read(INTERPRETED_HEAD)
    if interpreted.spec.name not in names and interpreted.spec.backbone in backbones:  # A bundle can do without it.
        heads[INTERPRETED_HEAD] = interpreted
    return heads


def older_text_versions(heads: dict[Path, HeadFile]) -> list[int]:
    """The earlier text models whose features some of the heads read."""
    return sorted({head.spec.text_version for head in heads.values() if head.spec.reads_text_features} - {TEXT_VERSION})


def recipe_of(package: Path) -> str:
    """Other exporting code makes other graphs of the same weights, so a cached bundle must not outlive it."""
    code = (path.read_text(encoding="utf-8") for pattern in _RECIPE for path in sorted(package.glob(pattern)))
    return hashlib.sha256("".join(code).encode()).hexdigest()[:12]


def fingerprints(heads: dict[Path, HeadFile]) -> dict[str, str]:
    """All that goes into a bundle but an operator's own backbone, whose revision is known only once it loads."""
    from_hub = (TEXT_ENCODER, REWRITER, PROOFREADER, *(head.spec.backbone for head in heads.values()))
    prompt_text = json.dumps([prompts.as_caption(subject) for each in PROMPT_SETS.values() for subject in each])
    return {
        "recipe": f"{FORMAT_VERSION}.{recipe_of(Path(__file__).parent)}",
        **{name: REVISIONS[name] for name in from_hub if name in REVISIONS},
        "prompts": hashlib.sha256(prompt_text.encode()).hexdigest(),
        "text-adapter": checksum(TEXT_ADAPTERS[TEXT_VERSION]),
        **{f"text-{version}-adapter": checksum(TEXT_ADAPTERS[version]) for version in older_text_versions(heads)},
        "context": checksum(CONTEXT_WEIGHTS),
        "rewriter-adapter": checksum(REWRITER_ADAPTER),
        **{name: checksum(path) for name, path in ocr_models().items()},
        **{f"head-{head.spec.name}": checksum(folder / "weights.safetensors") for folder, head in heads.items()},
    }


def cached_bundle(cache: Path) -> Path:
    """Where the bundle of the shipped models is kept."""
    key = json.dumps(fingerprints(heads_to_bundle([])), sort_keys=True)
    return cache / "bundles" / hashlib.sha256(key.encode()).hexdigest()[:12]
