from pathlib import Path
from typing import Annotated

import typer

from exporters.sources import cached_bundle
from inference.errors import SetupError
from inference.settings import InferenceSettings
from memedetox.startup import load_settings


def export(
    out: Annotated[
        Path | None, typer.Option(help="A new folder. By default, the cache that other commands use.")
    ] = None,
    head: Annotated[list[Path] | None, typer.Option(help="A folder from `memedetox train`. May be repeated.")] = None,
) -> None:
    """Build a bundle of ONNX graphs, each checked against its PyTorch source, and print its path."""
    if head and not out:
        raise SetupError("A bundle with your own heads needs --out; then set MEMEDETOX_BUNDLE to it")
    from exporters.build import build_bundle

    folder = out or cached_bundle(load_settings(InferenceSettings).cache_dir)
    typer.echo(build_bundle(folder.resolve(), head or ()).folder)
