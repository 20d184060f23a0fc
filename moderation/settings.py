"""Settings of the service, read from `MEMEDETOX_*` variables. They include those of the models."""

from typing import Annotated

from pydantic import AnyUrl, BeforeValidator, Field, IPvAnyNetwork, UrlConstraints
from pydantic_settings import NoDecode

from inference.settings import EnvironmentSettings, InferenceSettings

Place = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["s3", "https", "http", "file"])]
StorePlace = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["s3", "file"])]
comma_separated = BeforeValidator(
    lambda value: [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
)


class MediaSettings(EnvironmentSettings):
    media_sources: Annotated[list[Place], NoDecode, comma_separated] = Field(
        [], description="Where media URLs may lead, such as `s3://uploads,https://cdn.example.com/img,file:///media`."
    )
    media_networks: Annotated[list[IPvAnyNetwork], NoDecode, comma_separated] = Field(
        [], description="Private networks that a listed host's name may resolve to, such as `10.0.0.0/8`."
    )
    media_store: StorePlace | None = Field(
        None, description="Where cleaned pictures go: `s3://bucket/prefix` or `file:///folder`. Unset, inline."
    )
    media_timeout: float = Field(15, gt=0, description="Seconds for reading one picture.")


class ModerationSettings(MediaSettings, InferenceSettings):
    policy: str = Field("default", description="`default`, `detox-all` or a policy file.")
    repost_cache_mb: int = Field(64, ge=0, description="Memory for the scores of content already seen. 0 is off.")
    reason_spans: bool = Field(
        False, description="Also give the words behind a model's score in `reasons`. It slows each flagged post."
    )
    clean_deadline: float = Field(
        120, gt=0, description="Seconds for cleaning one post. A worker allows half of `STALL_TIMEOUT` at most."
    )
