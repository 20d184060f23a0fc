"""Settings of the worker, read from `MEMEDETOX_*` variables."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, model_validator

from inference.settings import EnvironmentSettings

KafkaName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class StreamSettings(EnvironmentSettings):
    brokers: str = Field(
        "127.0.0.1:9092",
        pattern=r"^\s*[^\s,/]+:\d+\s*(,\s*[^\s,/]+:\d+\s*)*$",
        description="`host:port`, comma-separated.",
    )
    group: KafkaName = Field("memedetox", description="Consumer groups are `<group>-classify` and `<group>-detox`.")
    topic_posts: KafkaName = Field("posts", description="Posts to judge.")
    topic_verdicts: KafkaName = Field("verdicts", description="A verdict for every post.")
    topic_flagged: KafkaName = Field("flagged", description="Private: posts on their way to detox.")
    topic_cleaned: KafkaName = Field("cleaned", description="A record for every `detox` verdict.")
    topic_dead_letters: KafkaName = Field("dead-letters", description="Posts that could not be judged.")
    partitions: int = Field(4, ge=1, description="Partitions of a topic that the worker has to create.")
    batch_size: int = Field(32, ge=1, le=1024, description="Most posts judged together.")
    batch_wait: float = Field(0.05, gt=0, description="Seconds to wait for a batch to fill.")
    session_timeout: float = Field(20, ge=6, description="Seconds before a dead worker's partitions move on.")
    stall_timeout: float = Field(900, gt=0, description="Seconds on one batch after which `/healthz` fails.")
    http_host: str = Field("127.0.0.1", description="Where the probes listen. In a container, `0.0.0.0`.")
    http_port: int = Field(9464, ge=0, le=65535, description="Port of `/metrics`, `/healthz` and `/readyz`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="Of the worker's own logs.")

    @property
    def broker_list(self) -> list[str]:
        return [broker.strip() for broker in self.brokers.split(",")]

    @property
    def topics(self) -> list[str]:
        return [self.topic_posts, self.topic_verdicts, self.topic_flagged, self.topic_cleaned, self.topic_dead_letters]

    @model_validator(mode="after")
    def _topics_differ(self) -> "StreamSettings":
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("each MEMEDETOX_TOPIC_* must name a different topic")
        return self
