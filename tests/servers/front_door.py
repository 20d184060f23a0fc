"""`memedetox serve`, on loopback."""

import contextlib

import httpx

from memedetox.startup import SELF
from tests.servers.process import Server
from tests.support import environment, free_port, get

KEY = "open-sesame"


@contextlib.contextmanager
def front_door(folder, **settings):
    """The server has its `url`, and a `client` that sends the key."""
    port = free_port()
    variables = environment(**{"http_port": port, "api_keys": f"another, {KEY}"} | settings)
    with Server([*SELF, "serve"], folder / "serve.log", lambda: get(port, "/readyz")[0] == 200, **variables) as server:
        server.port, server.url = port, f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {KEY}"}
        with httpx.Client(base_url=server.url, headers=headers, timeout=180, trust_env=False) as server.client:
            yield server
