from typing import Annotated

import typer
from pydantic import AwareDatetime, TypeAdapter, ValidationError

from inference.errors import SetupError
from memedetox.startup import load_settings
from streams.kafka import replay as letters
from streams.settings import StreamSettings


def replay(
    code: Annotated[list[str] | None, typer.Option(help="Only letters with this error code. May be repeated.")] = None,
    since: Annotated[str | None, typer.Option(help="Only letters written since, such as 2026-12-25T10:00Z.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and send nothing.")] = False,
) -> None:
    """Send dead letters back to the posts topic. Posts that were deleted since stay deleted."""
    try:
        start = TypeAdapter(AwareDatetime).validate_python(since) if since else None
    except ValidationError:
        raise SetupError("--since needs a time with its zone, such as 2026-12-25T10:00Z") from None
    codes = [each.strip().lower() for each in code or ()]
    counts = letters.replay(load_settings(StreamSettings), codes, start, send=not dry_run)
    for (error_code, fate), count in sorted(counts.items()):
        typer.echo(f"{error_code}: {count} {fate}")
    if not counts:
        typer.echo("No dead letter matches")
    if any(fate.startswith("refused") for _, fate in counts):
        raise typer.Exit(1)
