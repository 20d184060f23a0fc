"""The workers as the chart starts them, under load, watched by a real Prometheus."""

import json
import math
import os
import subprocess
import urllib.parse

import httpx
import pytest

from tests.helm.chart import CHART, launch, render
from tests.servers.kafka import PASSWORD
from tests.servers.process import Server
from tests.servers.stand_ins import SMOLVLM, LanguageModel
from tests.servers.web import web_server
from tests.streams.cluster import TOPICS, Deployment
from tests.support import (
    EVERY_MEME_IN_THE_BAND,
    HARMLESS,
    RUDE,
    free_port,
    get,
    need,
    post,
    review,
    rude_meme,
    wait_until,
)

ROLES = ("classify", "detox", "interpret", "serve")


@pytest.fixture(scope="module")
def release(kafka, bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    secrets = {
        "login": {"username": "worker", "password": PASSWORD},
        "tls": {"ca.crt": (kafka.folder / "ca.pem").read_text()},
        "llm": {"api-key": "hunter2-llm"},
        "keys": {"api-keys": "hunter2-http"},
    }
    with Deployment(kafka.address(), "chart", folder, reviews=True) as deployment, web_server(LanguageModel()) as model:
        deployment.create_topics()
        topics = {name.replace("_l", "L"): deployment.topic(name) for name in (*TOPICS, "reviews")}
        security = {"security": "SASL_SSL", "sasl": {"existingSecret": "login"}, "tls": {"existingSecret": "tls"}}
        values = {
            "kafka": {"brokers": kafka.address("SASL_SSL"), "group": "chart", "topics": topics} | security,
            "bundle": {"existingClaim": "bundles", "subPath": bundle.folder.name},
            "llm": {"url": model.url, "model": "any", "existingSecret": "llm"},
            "interpreter": {"url": model.url, "model": SMOLVLM, "existingSecret": "llm"},
            "serve": {"enabled": True, "existingSecret": "keys"},
            "policy": {"content": EVERY_MEME_IN_THE_BAND},
        }
        resources, ports = render("values-cpu.yaml", values), {}
        for role in ROLES:
            command, variables = launch(resources, role, folder / role, secrets, {"bundles": bundle.folder.parent})
            ports[role] = free_port()
            own = {"MEMEDETOX_HTTP_HOST": "127.0.0.1", "MEMEDETOX_HTTP_PORT": str(ports[role]), "HF_HUB_OFFLINE": "1"}
            deployment.spawn_with(command, {"PATH": os.environ["PATH"]} | variables | own)
        yield deployment, resources, ports


@pytest.mark.parametrize("role", ROLES)
def test_every_probe_answers(release, role):
    deployment, resources, ports = release
    (container,) = resources["Deployment", f"memedetox-{role}"]["spec"]["template"]["spec"]["containers"]
    variables = {each["name"]: each.get("value") for each in container["env"]}
    assert container["ports"] == [{"name": "http", "containerPort": int(variables["MEMEDETOX_HTTP_PORT"])}]
    wait_until(lambda: get(ports[role], container["startupProbe"]["httpGet"]["path"])[0] == 200, deployment.log)
    for probe in ("readinessProbe", "livenessProbe"):
        assert get(ports[role], container[probe]["httpGet"]["path"]) == (200, "ok\n")


def test_every_dashboard_query_has_data_and_promtool_accepts_the_metrics(release, tmp_path):
    (deployment, _, ports), port = release, free_port()
    scrape = {
        "job_name": "memedetox",
        "static_configs": [{"targets": [f"127.0.0.1:{each}" for each in ports.values()]}],
    }
    (tmp_path / "prometheus.yml").write_text(
        json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]})
    )
    panels = json.loads((CHART / "files" / "dashboard.json").read_text())["panels"]
    pending = {target["expr"] for panel in panels for target in panel.get("targets", ())}
    assert len(pending) > 15

    def has_data(expression):
        query = expression.replace("$job", "memedetox").replace("$__rate_interval", "1m")
        status, answer = get(port, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
        assert status == 200, answer
        return any(math.isfinite(float(series["value"][1])) for series in json.loads(answer)["data"]["result"])

    def load_and_look():
        name = os.urandom(4).hex()
        deployment.produce(
            post(f"a{name}", f"{HARMLESS} {name}"),
            b"{",
            post(name, RUDE, *[rude_meme()][len(deployment.records("cleaned")) :]),
        )
        deployment.produce(review(post(f"r{name}", RUDE), "allow"), topic="reviews")
        httpx.post(
            f"http://127.0.0.1:{ports['serve']}/v1/posts?key=hunter2-http",
            json={"text": HARMLESS},
            timeout=60,
            trust_env=False,
        )
        deployment.wait_for("cleaned", name)
        pending.difference_update([*filter(has_data, pending)])
        return not pending

    command = [need("prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
    with Server(command, tmp_path / "log", lambda: get(port, "/-/ready")[0] == 200):
        wait_until(load_and_look, pending)
    for each in ports.values():
        metrics = get(each, "/metrics")[1]
        done = subprocess.run([need("promtool"), "check", "metrics"], input=metrics, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "hunter2" not in metrics + deployment.log.read_text()
