import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from inference.settings import InferenceSettings
from memedetox.inputs import find_files, read_inputs
from memedetox.moderator import Pipeline
from memedetox.results_folder import ResultsFolder
from memedetox.startup import load_settings
from streams.media.library import Library
from streams.messages import Verdict
from streams.settings import StreamSettings

Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Pictures, folders or .jsonl files of posts.")]


def print_verdict(verdict: Verdict) -> None:
    sys.stdout.buffer.write(verdict.encode() + b"\n")
    sys.stdout.buffer.flush()


def counting(verb: str) -> Progress:
    columns = SpinnerColumn(), TextColumn(verb + " {task.completed}"), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False)


def moderate(
    inputs: Inputs,
    out: Annotated[Path | None, typer.Option(help="Also run detox, and write results and a report here.")] = None,
) -> None:
    """Judge files with no broker. Prints one verdict a line, in input order."""
    files = find_files(inputs)
    library = Library(load_settings(StreamSettings))
    pipeline = Pipeline(load_settings(InferenceSettings))
    results = ResultsFolder(out) if out else None
    with counting("Judged") as progress:
        task = progress.add_task("")
        for case in pipeline.run((each.post for each in read_inputs(files, library.read)), detox=results is not None):
            print_verdict(case.result.verdict)
            if results:
                results.add(case)
            progress.advance(task)
    if results:
        typer.echo(f"Report: {results.write_report()}", err=True)
