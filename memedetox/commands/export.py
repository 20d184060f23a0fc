from pathlib import Path
from typing import Annotated

import typer

from exporters.sources import cached_bundle
from inference.errors import SetupError
from inference.runtime import gpu
from inference.runtime.bundle import MANIFEST, Bundle
from memedetox.startup import load_settings
from moderation.service import ModerationService
from moderation.settings import ModerationSettings


def export(
    out: Annotated[
        Path | None, typer.Option(help="A new folder. By default, the cache that other commands use.")
    ] = None,
    head: Annotated[list[Path] | None, typer.Option(help="A folder from `memedetox train`. May be repeated.")] = None,
    tensorrt: Annotated[bool, typer.Option(help="Also build engines for this GPU, into MEMEDETOX_CACHE_DIR.")] = False,
) -> None:
    """Build a bundle of ONNX graphs, each checked against its PyTorch source, and print its path."""
    if head and not out:
        raise SetupError("A bundle with your own heads needs --out; then set MEMEDETOX_BUNDLE to it")
    if tensorrt and (missing := gpu.missing_for("tensorrt")):
        raise SetupError(f"Engines are built on the GPU that will run them. Missing: {'; '.join(missing)}")
    from exporters.build import build_bundle

    settings = load_settings(ModerationSettings, device="tensorrt" if tensorrt else None)
    shipped = cached_bundle(settings.cache_dir)
    donor = Bundle.open(shipped) if (shipped / MANIFEST).exists() else None
    bundle = build_bundle((out or shipped).resolve(), head or (), donor)
    if tensorrt:
        typer.echo("Building TensorRT engines, which can take 20 minutes", err=True)
        ModerationService.load(bundle, settings)
    typer.echo(bundle.folder)
