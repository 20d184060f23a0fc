from typing import Annotated, Literal

import typer

from memedetox.startup import ensure_bundle, load_settings
from moderation.operations.logs import run_and_exit
from moderation.settings import ModerationSettings
from streams.settings import StreamSettings


def worker(
    role: Annotated[Literal["all", "classify", "detox", "interpret"], typer.Option(help="The agents to run.")] = "all",
) -> None:
    """Run the service against the Kafka at MEMEDETOX_BROKERS."""
    from streams.worker import run_worker

    moderation, settings = load_settings(ModerationSettings), load_settings(StreamSettings)
    run_and_exit(run_worker(role, ensure_bundle(moderation), moderation, settings), settings.log_level)
