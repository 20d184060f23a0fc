"""A process that cannot start says why."""

import json

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AclPermissionType, ResourcePatternType, ResourceType

from inference.runtime.bundle import MANIFEST, checksum
from tests.servers.kafka import PASSWORD
from tests.support import memedetox


def cause(log):
    (failure,) = (line for line in log.splitlines() if "worker_failed" in line)
    return json.loads(failure)["cause"]


@pytest.mark.parametrize("deployment", ["embedded"], indirect=True)
@pytest.mark.parametrize("command", ["worker", "serve"])
def test_an_error_that_nobody_foresaw_is_given_as_the_cause(bundle, deployment, tmp_path, command):
    name, checksums = "prompts.npz", bundle.manifest.checksums
    for each in checksums.keys() - {name}:
        (tmp_path / each).symlink_to(bundle.folder / each)
    (tmp_path / name).touch()
    checksums = checksums | {name: checksum(tmp_path / name)}
    (tmp_path / MANIFEST).write_text(bundle.manifest.model_copy(update={"checksums": checksums}).model_dump_json())

    done = memedetox(command, bundle=tmp_path, http_port=0, **deployment.variables)
    assert done.returncode == 1
    assert cause(done.stderr) == "EOFError: No data left in file"


def test_a_worker_that_may_not_join_its_group_names_the_group(deployment, kafka):
    prefix = deployment.settings.group
    topics = ResourceType.TOPIC, prefix, ResourcePatternType.PREFIXED
    allowed = AclBinding(*topics, "User:guest", "*", AclOperation.ALL, AclPermissionType.ALLOW)
    deployment.admin.create_acls([allowed])[allowed].result()
    tls = {"brokers": kafka.address("SASL_SSL"), "kafka_security": "SASL_SSL", "kafka_ca_file": kafka.folder / "ca.pem"}
    login = {"kafka_sasl_mechanism": "PLAIN", "kafka_username": "guest", "kafka_password": PASSWORD}

    assert deployment.start_echo("none", **tls, **login).wait(90) == 1
    log = deployment.log.read_text()
    assert "GroupAuthorizationFailed" in cause(log) and f"{prefix}-classify" in cause(log)
    assert PASSWORD not in log
