"""Settings of the worker, read from `MEMEDETOX_*` variables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AnyUrl,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    StringConstraints,
    UrlConstraints,
    model_validator,
)
from pydantic_settings import NoDecode

from inference.settings import EnvironmentSettings

KafkaName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Place = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["s3", "https", "http", "file"])]
StorePlace = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["s3", "file"])]
_comma_separated = BeforeValidator(
    lambda value: [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
)
_upper_case = BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value)
_lower_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class StreamSettings(EnvironmentSettings):
    brokers: str = Field(
        "127.0.0.1:9092",
        pattern=r"^\s*[^\s,/]+:\d+\s*(,\s*[^\s,/]+:\d+\s*)*$",
        description="`host:port`, comma-separated.",
    )
    kafka_security: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], _upper_case] = Field(
        "PLAINTEXT", description="Kafka's `security.protocol`."
    )
    kafka_ca_file: Path | None = Field(None, description="Authorities to trust, in PEM. Unset, the system's.")
    kafka_cert_file: Path | None = Field(None, description="The client's certificate for mutual TLS, in PEM.")
    kafka_key_file: Path | None = Field(None, description="Its private key, in PEM.")
    kafka_key_password: SecretStr | None = Field(None, description="The key's password, if it has one.")
    kafka_sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], _upper_case] = Field(
        "PLAIN", description="For `SASL_PLAINTEXT` and `SASL_SSL`."
    )
    kafka_username: str | None = Field(None, description="For SASL.")
    kafka_password: SecretStr | None = Field(None, description="For SASL.")
    kafka_compression: Annotated[Literal["none", "gzip", "snappy", "lz4", "zstd"], _lower_case] = Field(
        "gzip", description="Of the records that the worker writes. Some hosted services take only `none`."
    )
    group: KafkaName = Field("memedetox", description="Consumer groups are `<group>-<agent>`.")
    topic_posts: KafkaName = Field("posts", description="Posts to judge.")
    topic_verdicts: KafkaName = Field("verdicts", description="A verdict for every post.")
    topic_flagged: KafkaName = Field("flagged", description="Private: posts on their way to detox.")
    topic_uncertain: KafkaName = Field("uncertain", description="Private: memes on their way to the interpreter.")
    topic_cleaned: KafkaName = Field("cleaned", description="A record for every `detox` verdict.")
    topic_dead_letters: KafkaName = Field("dead-letters", description="Posts that could not be judged.")
    partitions: int = Field(4, ge=1, description="Partitions of a topic that the worker has to create.")
    media_sources: Annotated[list[Place], NoDecode, _comma_separated] = Field(
        [], description="Where media URLs may lead, such as `s3://uploads,https://cdn.example.com/img,file:///media`."
    )
    media_networks: Annotated[list[IPvAnyNetwork], NoDecode, _comma_separated] = Field(
        [], description="Private networks that a listed host's name may resolve to, such as `10.0.0.0/8`."
    )
    media_store: StorePlace | None = Field(
        None, description="Where cleaned pictures go: `s3://bucket/prefix` or `file:///folder`. Unset, inline."
    )
    media_timeout: float = Field(15, gt=0, description="Seconds for reading one picture.")
    batch_size: int = Field(64, ge=1, le=1024, description="Most posts that the classify agent has in hand.")
    retry_for: float = Field(120, ge=0, description="Seconds for which a post waits for a server that is down.")
    crash_limit: int = Field(2, ge=1, description="Crashes with one post alone in hand before it is dead-lettered.")
    session_timeout: float = Field(20, ge=6, le=90, description="Seconds before a dead worker's partitions move on.")
    drain_timeout: float = Field(
        45, gt=0, le=80, description="Seconds to finish the posts in hand, on a stop or rebalance."
    )
    stall_timeout: float = Field(
        300, gt=0, description="Seconds on one post, or with no progress, before `/healthz` fails."
    )
    http_host: str = Field("127.0.0.1", description="Where the probes listen. In a container, `0.0.0.0`.")
    http_port: int = Field(9464, ge=0, le=65535, description="Port of `/metrics`, `/healthz` and `/readyz`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="Of the worker's own logs.")

    @property
    def broker_list(self) -> list[str]:
        return [broker.strip() for broker in self.brokers.split(",")]

    @property
    def topics(self) -> list[str]:
        """Those that every deployment needs."""
        return [self.topic_posts, self.topic_verdicts, self.topic_flagged, self.topic_cleaned, self.topic_dead_letters]

    @property
    def uses_tls(self) -> bool:
        return self.kafka_security.endswith("SSL")

    @model_validator(mode="after")
    def _topics_differ(self) -> "StreamSettings":
        if len({*self.topics, self.topic_uncertain}) <= len(self.topics):
            raise ValueError("each MEMEDETOX_TOPIC_* must name a different topic")
        return self

    @model_validator(mode="after")
    def _security_is_whole(self) -> "StreamSettings":
        """Half a configuration must not quietly mean plaintext."""
        uses_sasl = self.kafka_security.startswith("SASL")
        if not uses_sasl == bool(self.kafka_username) == bool(self.kafka_password):
            raise ValueError(
                "MEMEDETOX_KAFKA_USERNAME, _PASSWORD and a _SECURITY of SASL_SSL or SASL_PLAINTEXT go together"
            )
        if (self.kafka_ca_file or self.kafka_cert_file) and not self.uses_tls:
            raise ValueError("a Kafka certificate is set, so MEMEDETOX_KAFKA_SECURITY must be SSL or SASL_SSL")
        if bool(self.kafka_cert_file) != bool(self.kafka_key_file):
            raise ValueError("MEMEDETOX_KAFKA_CERT_FILE and MEMEDETOX_KAFKA_KEY_FILE go together")
        return self
