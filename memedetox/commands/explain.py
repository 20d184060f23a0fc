from pathlib import Path
from typing import Annotated

import typer

from memedetox.commands.moderate import Inputs, command_pipeline, counting, print_line
from memedetox.explanation import Explainer
from memedetox.explanation_page import Shown, write_explanations
from memedetox.inputs import find_files, read_inputs
from memedetox.startup import load_settings, writing_to
from streams.media.library import Library
from streams.settings import StreamSettings


def explain(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="Where explanation.html and explanation.json go.")] = Path("explanation"),
) -> None:
    """Show why posts get their verdicts: interpretation, word weights, marked words and heat map. One JSON a line."""
    files, library = find_files(inputs), Library(load_settings(StreamSettings))
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
    explainer, entries = Explainer(command_pipeline()), []
    if explainer.pipeline.opinions is None:
        typer.echo("No interpretations, since MEMEDETOX_INTERPRETER_URL is not set", err=True)
    with counting("Explained") as progress:
        for each in progress.track(read_inputs(files, library.read), total=None):
            entries.append(Shown.of(each.post, explainer.explain(each.post)))
            print_line(entries[-1].explanation)
    typer.echo(f"Page: {write_explanations(entries, out)}", err=True)
