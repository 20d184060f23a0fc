"""Each role as a container runs it: with no rights, in a folder that it cannot write, and with its sockets watched."""

import contextlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from memedetox.startup import SELF
from streams.kafka.embedded import embedded_broker
from tests.servers.stand_ins import SMOLVLM, LanguageModel
from tests.servers.web import web_server
from tests.streams.cluster import Deployment
from tests.support import EVERY_MEME_IN_THE_BAND, RUDE, free_port, get, need, post, rude_meme, wait_until

ROLES = ("classify", "detox", "interpret", "serve")
ROOT = Path(__file__).parents[2]
_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\),[^}]*?"([^"]+)"')


@dataclass
class Confined:
    process: subprocess.Popen
    folder: Path

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def peers(self):
        """Every address that any of its threads or children has dialled or sent to, a name server's included."""
        return {f"{host}:{port}" for port, host in _ADDRESS.findall((self.folder / "calls").read_text())}

    def litter(self):
        return [path for name in ("work", "home") for path in (self.folder / name).iterdir()]


@contextlib.contextmanager
def confined(command, folder, **settings):
    for name, mode in {"work": 0o555, "home": 0o777}.items():
        (folder / name).mkdir(parents=True)
        (folder / name).chmod(mode)
    watch = [need("strace"), "-D", "-f", "--seccomp-bpf", "-s0", "-o", folder / "calls"]
    watch += ["-e", "trace=connect,sendto,sendmsg,sendmmsg", "-e", "abbrev=none"]
    if os.geteuid() == 0:  # It may still read everything, since Python and the bundle may be in root's home.
        may_read = [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
        command = [need("setpriv"), "--reuid=10001", "--regid=10001", "--clear-groups", *may_read, *command]
    # Nothing is inherited: ONNX Runtime keeps quiet by itself when it finds a CI service's variables.
    variables = {"PATH": os.environ["PATH"], "PYTHONPATH": ROOT, "HOME": folder / "home", "TMPDIR": folder / "home"}
    variables |= {f"MEMEDETOX_{name.upper()}": str(value) for name, value in settings.items()}
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen([*watch, *command], cwd=folder / "work", env=variables, stderr=log) as process,
    ):
        try:
            yield Confined(process, folder)
        finally:
            process.kill()


def run_confined(script, folder, **settings):
    with confined([sys.executable, "-c", script], folder, **settings) as program:
        assert program.process.wait(300) == 0, program.log
    return program


@pytest.fixture(scope="module")
def roles(bundle, tmp_path_factory):
    """Each role after it has done its job and been stopped, and the addresses of the broker and the interpreter."""
    folder, started = tmp_path_factory.mktemp("confined"), {}
    (folder / "policy.yaml").write_text(EVERY_MEME_IN_THE_BAND)
    with contextlib.ExitStack() as stack:
        settings = Deployment("127.0.0.1:1", "confined", folder).settings
        broker = stack.enter_context(embedded_broker([*settings.topics, settings.topic_uncertain]))
        deployment = stack.enter_context(Deployment(broker, "confined", folder))
        model = stack.enter_context(web_server(LanguageModel()))
        variables = deployment.variables | {"bundle": bundle.folder, "policy": folder / "policy.yaml", "device": "cpu"}
        variables |= {"interpreter_url": model.url, "interpreter_model": SMOLVLM}
        ports = {role: free_port() for role in ROLES}
        for role, port in ports.items():
            command = [*SELF, "serve"] if role == "serve" else [*SELF, "worker", "--role", role]
            started[role] = stack.enter_context(confined(command, folder / role, http_port=port, **variables))
        for role, each in started.items():
            wait_until(lambda r=role: started[r].process.poll() is not None or get(ports[r], "/readyz")[0] == 200, role)
            assert each.process.poll() is None, each.log

        meme = post("meme", RUDE, rude_meme())
        deployment.produce(meme)
        assert deployment.answer("verdicts", "meme")["interpretation"]["status"] == "interpreted"
        assert deployment.answer("cleaned", "meme")["status"] == "cleaned"
        url, headers = f"http://127.0.0.1:{ports['serve']}/v1/posts", {"Content-Type": "application/json"}
        answer = httpx.post(url, content=meme, headers=headers, timeout=180, trust_env=False)
        assert answer.json()["cleaned"]["status"] == "cleaned"
        for each in started.values():
            each.process.terminate()
        for each in started.values():
            each.process.wait(90)
    return started, broker, model.url.removeprefix("http://")


@pytest.mark.parametrize("role", ROLES)
def test_a_role_works_with_no_rights_in_a_read_only_folder_and_leaves_no_file(roles, role):
    ran = roles[0][role]
    assert ran.process.returncode == 0, ran.log
    assert not ran.litter()


@pytest.mark.parametrize("role", ROLES)
def test_a_role_connects_only_to_what_it_was_configured_with(roles, role):
    started, broker, interpreter = roles
    expected = {"interpret": {broker, interpreter}, "serve": {interpreter}}.get(role, {broker})
    assert started[role].peers() == expected


def test_a_connection_from_a_native_librarys_own_thread_is_seen(tmp_path):
    with embedded_broker([]) as broker:
        script = f"import confluent_kafka as k; k.Producer({{'bootstrap.servers': '{broker}'}}).list_topics(timeout=30)"
        assert run_confined(script, tmp_path).peers() == {broker}


@pytest.mark.parametrize("way_in", ["memedetox", "exporters.graphs.int8", "training"])
def test_no_way_in_leaves_telemetry_on(bundle, tmp_path, way_in):
    """With telemetry on, ONNX Runtime keeps an identifier and a queue of events in the home folder."""
    script = f"""import {way_in}, onnxruntime, huggingface_hub.constants as hub
onnxruntime.InferenceSession({str(bundle.file("context.onnx"))!r}, providers=["CPUExecutionProvider"])
assert hub.HF_HUB_DISABLE_TELEMETRY"""
    program = run_confined(script, tmp_path)
    assert not program.peers() and not list((tmp_path / "home").rglob("*onnxruntime*"))


def test_a_worker_that_has_no_bundle_and_nowhere_to_build_one_says_so(tmp_path):
    with confined([*SELF, "worker"], tmp_path, cache_dir=tmp_path / "work" / "cache") as worker:
        assert worker.process.wait(300) == 2
    assert "Cannot write a bundle to" in worker.log and "Traceback" not in worker.log
