"""Settings of `memedetox serve`, read from `MEMEDETOX_*` variables."""

import ipaddress
from typing import Annotated

from pydantic import Field, SecretStr, model_validator
from pydantic_settings import NoDecode

from moderation.settings import comma_separated
from streams.settings import ProcessSettings


class ServerSettings(ProcessSettings):
    api_keys: Annotated[list[SecretStr], NoDecode, comma_separated] = Field(
        [], description="Keys that `serve` accepts, comma-separated."
    )
    no_api_keys: bool = Field(False, description="Let `serve` listen beyond loopback with no keys.")
    http_queue: int = Field(
        32,
        ge=4,
        description="Posts with pictures that `serve` takes in hand before it answers 429. It takes 8 times as many "
        "short texts, and a quarter as many cleanings.",
    )

    @model_validator(mode="after")
    def _is_not_open_by_accident(self) -> "ServerSettings":
        if not (self.api_keys or self.no_api_keys or _is_loopback(self.http_host)):
            raise ValueError(
                f"Other machines can reach {self.http_host}: set MEMEDETOX_API_KEYS, or MEMEDETOX_NO_API_KEYS=true if "
                "something else guards it"
            )
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
