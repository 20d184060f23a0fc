from contextlib import closing
from typing import Annotated

import typer

from memedetox.commands.moderate import Inputs, print_line
from memedetox.inputs.files import find_files, read_inputs
from memedetox.startup import load_settings
from streams.kafka.client import Client
from streams.settings import StreamSettings


def send(
    inputs: Inputs, timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for each verdict.")] = 120
) -> None:
    """Produce posts to the Kafka at MEMEDETOX_BROKERS, and print their verdicts in input order."""
    messages = (each.as_message() for each in read_inputs(find_files(inputs)))
    with closing(Client(load_settings(StreamSettings))) as client:
        for exchange in client.exchange(messages, timeout):
            assert exchange.verdict is not None
            print_line(exchange.verdict)
