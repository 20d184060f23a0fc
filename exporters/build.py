"""Builds a bundle."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from rich.console import Console

from exporters import sources
from exporters.graphs.faster import check_scores
from exporters.modules.backbones import load_backbone
from exporters.parts import Parts
from exporters.progress import own_progress
from exporters.staging import locked, staged
from inference.errors import SetupError
from inference.runtime.bundle import MANIFEST, TEXT_VERSION, Bundle, Manifest, checksum, graph_file, older_text_graph


def build_bundle(folder: Path, head_folders: Sequence[Path] = (), donor: Bundle | None = None) -> Bundle:
    """Build into `folder`, unless it holds this bundle already, as it does after waiting for another builder.

    The parts that depend on no head are copied from `donor`, a bundle of this release, if there is one.
    """
    heads = sources.heads_to_bundle(head_folders)
    fingerprints = sources.fingerprints(heads)
    with locked(folder):
        if (folder / MANIFEST).exists():
            built = Bundle.open(folder)
            if fingerprints.items() <= built.manifest.sources.items() and len(built.manifest.heads) == len(heads):
                return built
        with staged(folder) as stage, own_progress():
            try:
                parts = _write_parts(stage, heads, donor)
            except OSError as error:
                raise SetupError(f"Cannot build the bundle: {error}") from error
            manifest = Manifest(
                sources={parts.backbone.spec.name: parts.backbone.revision} | fingerprints,
                clip=parts.backbone.spec,
                text_version=TEXT_VERSION,
                heads=[head.spec for head in heads.values()],
                drift=parts.drift,
                checksums={path.name: checksum(path) for path in sorted(stage.iterdir())},
            )
            manifest.drift.update(check_scores(Bundle(stage, manifest)))
            (stage / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    return Bundle.open(folder)


def _write_parts(stage: Path, heads: dict[Path, sources.HeadFile], donor: Bundle | None) -> Parts:
    torch.manual_seed(0)
    console, backbone = Console(stderr=True), next(iter(heads.values())).spec.backbone
    console.print(f"Building the model bundle, once. Downloading or loading {backbone}", markup=False)
    parts = Parts(stage, load_backbone(backbone))
    steps: dict[str, Callable[[], None]] = {
        "picture encoder": parts.clip_picture,
        "prompt encoder": parts.clip_text,
        **{f"{head.spec.name} head": partial(parts.head, folder, head) for folder, head in heads.items()},
    }
    if donor:
        parts.copy_common(donor)
    else:
        steps |= {
            "OCR": parts.ocr,
            "text classifier": parts.text,
            "rewriter": parts.rewriter,
            "proofreader": parts.proofreader,
        }
    for version in sources.older_text_versions(heads):
        if not (stage / graph_file(older_text_graph(version))).exists():
            steps[f"text model {version}, for older heads"] = partial(parts.older_text, version)
    for number, (name, step) in enumerate(steps.items(), start=1):
        console.print(f"[{number}/{len(steps)}] Exporting and checking the {name}", markup=False)
        step()
    return parts
