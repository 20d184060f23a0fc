"""A real API server, with etcd and no nodes."""

import contextlib
import json
import ssl
import urllib.error
import urllib.request

import trustme

from tests.servers.process import Server
from tests.support import free_port, get, need

_TOKEN = "test-token"


class Kubernetes(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._port, self._tls = folder, free_port(), ssl.create_default_context()
        self.kubeconfig = folder / "kubeconfig"

    def __enter__(self):
        folder, authority, store, peer = self._folder, trustme.CA(), free_port(), f"http://127.0.0.1:{free_port()}"
        authority.configure_trust(self._tls)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.cert_chain_pems[0].write_to_path(folder / "server.pem")
        certificate.private_key_pem.write_to_path(folder / "server.key")
        (folder / "tokens.csv").write_text(f"{_TOKEN},admin,1,system:masters\n")
        etcd = {
            **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), f"http://127.0.0.1:{store}"),
            **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), peer),
            "initial-cluster": f"default={peer}",
        }
        api = {
            "etcd-servers": f"http://127.0.0.1:{store}",
            **dict.fromkeys(("bind-address", "advertise-address"), "127.0.0.1"),
            "endpoint-reconciler-type": "none",
            "secure-port": self._port,
            "tls-cert-file": "server.pem",
            **dict.fromkeys(
                ("tls-private-key-file", "service-account-key-file", "service-account-signing-key-file"), "server.key"
            ),
            "service-account-issuer": "test",
            "service-cluster-ip-range": "10.96.0.0/24",
            "token-auth-file": "tokens.csv",
        }
        servers = {"etcd": (etcd, lambda: get(store, "/health")[0] == 200), "kube-apiserver": (api, self._is_ready)}
        commands = {
            name: [need(name), *(f"--{k}={v}" for k, v in options.items())] for name, (options, _) in servers.items()
        }
        with contextlib.ExitStack() as started:
            for name, (_, is_up) in servers.items():
                started.enter_context(Server(commands[name], folder / f"{name}.log", is_up))
            self.push(started.pop_all())
        cluster = {"server": f"https://127.0.0.1:{self._port}", "certificate-authority": "ca.pem"}
        entries = {"cluster": cluster, "user": {"token": _TOKEN}, "context": {"cluster": "test", "user": "test"}}
        config = {f"{kind}s": [{"name": "test", kind: entry}] for kind, entry in entries.items()}
        self.kubeconfig.write_text(
            json.dumps(config | {"apiVersion": "v1", "kind": "Config", "current-context": "test"})
        )
        return self

    def request(self, path, body=None):
        """The status and the body of a GET, or with a body a POST that allows no unknown field."""
        url = f"https://127.0.0.1:{self._port}{path}" + ("?fieldValidation=Strict" if body else "")
        headers = {"Authorization": f"Bearer {_TOKEN}", "Content-Type": "application/json"}
        request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(request, context=self._tls, timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def _is_ready(self):
        with contextlib.suppress(OSError):
            return self.request("/readyz")[0] == 200
