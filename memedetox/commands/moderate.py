import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from inference.interpret.store import OnDisk
from inference.settings import InferenceSettings
from memedetox.inputs import find_files, read_inputs
from memedetox.moderator import Pipeline
from memedetox.results_folder import ResultsFolder
from memedetox.startup import load_settings
from streams.media.library import Library
from streams.settings import StreamSettings

Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Pictures, folders or .jsonl files of posts.")]


def print_line(message: BaseModel) -> None:
    sys.stdout.buffer.write(message.model_dump_json(by_alias=True).encode() + b"\n")
    sys.stdout.buffer.flush()


def counting(verb: str) -> Progress:
    columns = SpinnerColumn(), TextColumn(verb + " {task.completed}"), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False)


def command_pipeline() -> Pipeline:
    settings = load_settings(InferenceSettings)
    pipeline = Pipeline(settings, readings=OnDisk(settings.cache_dir))
    if mismatch := pipeline.judge.interpreter_mismatch:
        typer.echo(f"Interpretations get no score, since {mismatch}", err=True)
    return pipeline


def moderate(
    inputs: Inputs,
    out: Annotated[Path | None, typer.Option(help="Also run detox, and write results and a report here.")] = None,
) -> None:
    """Judge files with no broker. Prints one verdict a line, in input order."""
    files = find_files(inputs)
    library = Library(load_settings(StreamSettings))
    pipeline = command_pipeline()
    results = ResultsFolder(out) if out else None
    with counting("Judged") as progress:
        task = progress.add_task("")
        for case in pipeline.run((each.post for each in read_inputs(files, library.read)), detox=results is not None):
            print_line(case.result.verdict)
            if results:
                results.add(case)
            progress.advance(task)
    if results:
        typer.echo(f"Report: {results.write_report()}", err=True)
