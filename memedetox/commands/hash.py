from pathlib import Path
from typing import Annotated

import typer

from inference.errors import BadPost
from inference.pictures.decode import Picture, as_shown
from inference.pictures.pdq import pdq, pdq_without_margins
from memedetox.inputs.files import find_files, read_picture


def hash_pictures(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Pictures or folders.")],
) -> None:
    """Print each picture's SHA-256 and PDQ hashes, as lines for a block or allow list."""
    has_failed = False
    for name in find_files(inputs):
        label = "".join(filter(str.isprintable, name))  # A line break in a name would start an entry of its own.
        try:
            picture = Picture.open(read_picture(Path(name)))
            frame = as_shown(next(picture.reduced_frames(every=False))[0])[0]
        except BadPost as error:
            typer.echo(f"memedetox: {label}: {error.message}", err=True)
            has_failed = True
            continue
        look, inner = pdq(frame), pdq_without_margins(frame)
        typer.echo(f"sha256 {picture.sha256} # {label}")
        typer.echo(f"pdq {look.hash} # {label}" if look.is_distinct else f"# {label} is too plain for PDQ")
        if inner.is_distinct and inner.hash != look.hash:
            typer.echo(f"pdq {inner.hash} # {label}, without its margins")
    raise typer.Exit(int(has_failed))
