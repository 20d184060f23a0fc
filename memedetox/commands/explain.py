from pathlib import Path
from typing import Annotated

import typer

from memedetox.commands.moderate import Inputs, counting, load_service, print_line
from memedetox.inputs.files import find_files, read_inputs
from memedetox.inputs.folders import POSTS_SUFFIXES
from memedetox.pages.explanation import ShownExplanation, write_explanations
from memedetox.startup import load_settings, writing_to
from moderation.explanations import Explainer, explain_without_post
from moderation.media.store import MediaStore
from moderation.policy.diff import read_verdicts
from moderation.policy.rulebook import Rulebook
from moderation.policy.rules import Policy
from moderation.settings import ModerationSettings
from moderation.text_files import first_fields


def explain(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="Where explanation.html and explanation.json go.")] = Path("explanation"),
) -> None:
    """Show why posts get their verdicts: interpretation, word weights, marked words and heat map. One JSON a line.

    An input may also be a file of stored verdicts. Each is compared with the one that its post gets today.
    """
    files, settings = find_files(inputs), load_settings(ModerationSettings)
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
    dumps = [name for name in files if _holds_verdicts(Path(name))]
    stored = {(each.id, each.revision): each for name in dumps for each in read_verdicts(Path(name))}
    entries = []
    if posts := [name for name in files if name not in dumps]:
        explainer = Explainer(load_service(settings))
        if not settings.interpreter_url:
            typer.echo("No interpretations, since MEMEDETOX_INTERPRETER_URL is not set", err=True)
        with counting("Explained") as progress:
            for each in progress.track(read_inputs(posts, MediaStore(settings).read), total=None):
                explanation = explainer.explain(each.post, stored.get((each.post.id, each.post.revision)))
                entries.append(ShownExplanation.of(each.post, explanation))
                print_line(explanation)
    else:
        typer.echo("No posts were given, so today's policy is tried on the stored scores, and no model runs", err=True)
        rulebook = Rulebook.of(Policy.load(settings.policy))
        for verdict in stored.values():
            entries.append(ShownExplanation(explain_without_post(verdict, rulebook), []))
            print_line(entries[-1].explanation)
    if dumps:
        compared = [entry.explanation for entry in entries if entry.explanation.stored]
        differing = sum(bool(each.differences) for each in compared)
        typer.echo(
            f"{len(compared)} of {len(stored)} stored verdicts compared; today's differs for {differing}", err=True
        )
    typer.echo(f"Page: {write_explanations(entries, out)}", err=True)


def _holds_verdicts(path: Path) -> bool:
    return (
        path.is_file()
        and path.suffix.lower() in {*POSTS_SUFFIXES, ".json"}
        and first_fields(path) >= {"decision_id", "action"}
    )
