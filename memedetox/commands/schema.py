import json
from typing import Annotated, Literal

import typer

from moderation.policy.rules import Policy
from moderation.posts.messages import Cleaned, Verdict
from moderation.posts.reading import Post
from moderation.posts.reviews import Review
from streams import asyncapi


def schema(
    name: Annotated[
        Literal["post", "verdict", "cleaned", "policy", "review", "asyncapi"] | None,
        typer.Argument(help="By default, the first four."),
    ] = None,
) -> None:
    """Print the JSON Schemas of the messages and of the policy file, or the AsyncAPI document."""
    schemas = {
        "post": Post.model_json_schema(),
        "verdict": Verdict.model_json_schema(mode="serialization"),
        "cleaned": Cleaned.model_json_schema(mode="serialization"),
        "policy": Policy.model_json_schema(),
    }
    named = schemas | {"review": Review.model_json_schema(), "asyncapi": asyncapi.document()}
    typer.echo(json.dumps(named[name] if name else schemas, indent=2))
