from pathlib import Path
from typing import Annotated

import typer

from memedetox.commands.moderate import Inputs, counting, load_service, print_line
from memedetox.inputs.files import find_files, read_inputs
from memedetox.pages.explanation import ShownExplanation, write_explanations
from memedetox.startup import load_settings, writing_to
from moderation.explanations import Explainer
from moderation.media.store import MediaStore
from moderation.settings import ModerationSettings


def explain(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="Where explanation.html and explanation.json go.")] = Path("explanation"),
) -> None:
    """Show why posts get their verdicts: interpretation, word weights, marked words and heat map. One JSON a line."""
    files, settings = find_files(inputs), load_settings(ModerationSettings)
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
    explainer, entries = Explainer(load_service(settings)), []
    if not settings.interpreter_url:
        typer.echo("No interpretations, since MEMEDETOX_INTERPRETER_URL is not set", err=True)
    with counting("Explained") as progress:
        for each in progress.track(read_inputs(files, MediaStore(settings).read), total=None):
            entries.append(ShownExplanation.of(each.post, explainer.explain(each.post)))
            print_line(entries[-1].explanation)
    typer.echo(f"Page: {write_explanations(entries, out)}", err=True)
