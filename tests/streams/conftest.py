import uuid

import pytest

from streams.kafka.embedded import embedded_broker
from tests.streams.cluster import Deployment


def _deployment(request, broker, folder):
    """Topics and groups of its own."""
    prefix = uuid.uuid4().hex[:8]
    if broker == "apache-kafka":
        with Deployment(request.getfixturevalue("kafka").address(), prefix, folder) as deployment:
            deployment.create_topics()
            yield deployment
    else:
        topics = Deployment("127.0.0.1:1", prefix, folder).settings.topics
        with embedded_broker(topics) as address, Deployment(address, prefix, folder) as deployment:
            yield deployment


@pytest.fixture
def deployment(request, tmp_path):
    yield from _deployment(request, getattr(request, "param", "apache-kafka"), tmp_path)


@pytest.fixture(params=["embedded", "apache-kafka"], scope="module")
def running(request, tmp_path_factory, bundle):
    """A deployment with a ready worker, shared by a module's tests."""
    for deployment in _deployment(request, request.param, tmp_path_factory.mktemp("worker")):
        deployment.start_worker()
        yield deployment
