import os
import subprocess
import uuid
from pathlib import Path

import pytest

from streams.embedded import embedded_broker
from streams.topics import ensure_topics
from tests.streams.cluster import Deployment
from tests.support import free_port, need

KAFKA_JARS = Path(__file__).parents[2] / ".tools" / "kafka"
POM = Path(__file__).parents[1] / "kafka" / "pom.xml"


@pytest.fixture(scope="session")
def apache_kafka(tmp_path_factory):
    """One KRaft node on loopback."""
    need("java")
    if not (KAFKA_JARS / "complete").exists():
        need("mvn")
        fetch = ["mvn", "-q", "-B", "-f", POM, "dependency:copy-dependencies", f"-DoutputDirectory={KAFKA_JARS}"]
        subprocess.run(fetch, check=True)
        (KAFKA_JARS / "complete").touch()
    folder, port, controller = tmp_path_factory.mktemp("kafka"), free_port(), free_port()
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@127.0.0.1:{controller}",
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "controller.listener.names": "CONTROLLER",
        "log.dirs": (folder / "logs").as_posix(),
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 2,
        "group.initial.rebalance.delay.ms": 0,
    }
    config = folder / "server.properties"
    config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", os.path.join(KAFKA_JARS, "*")]
    with (folder / "kafka.log").open("wb") as log:
        storage = [*java, "kafka.tools.StorageTool", "format", "-t", "bWVtZWRldG94LXRlc3RzIQ", "-c", config]
        subprocess.run(storage, stdout=log, stderr=log, check=True)
        with subprocess.Popen([*java, "kafka.Kafka", config], stdout=log, stderr=log) as process:
            try:
                Deployment.wait_for_broker(f"127.0.0.1:{port}")
                yield f"127.0.0.1:{port}"
            finally:
                process.kill()


def _deployment(request, folder):
    """Topics and groups of its own, on the broker that the test's parameter names."""
    prefix = uuid.uuid4().hex[:8]
    if request.param == "apache-kafka":
        with Deployment(request.getfixturevalue("apache_kafka"), prefix, folder) as deployment:
            ensure_topics(deployment.settings)
            yield deployment
    else:
        topics = Deployment("127.0.0.1:1", prefix, folder).settings.topics
        with embedded_broker(topics) as address, Deployment(address, prefix, folder) as deployment:
            yield deployment


@pytest.fixture(params=["embedded", "apache-kafka"])
def deployment(request, tmp_path):
    yield from _deployment(request, tmp_path)


@pytest.fixture(params=["embedded", "apache-kafka"], scope="module")
def running(request, tmp_path_factory, bundle):
    """A deployment with a ready worker, shared by a module's tests."""
    for deployment in _deployment(request, tmp_path_factory.mktemp("worker")):
        deployment.start_worker()
        yield deployment
