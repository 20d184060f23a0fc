"""`transformers serve`, a real OpenAI-compatible server."""

import json
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from exporters.hub import REVISIONS
from tests.servers.process import Server
from tests.servers.stand_ins import SMOLVLM
from tests.support import free_port, get

_UNUSED = ["onnx/*", "runs/*"]


def serve(model, folder, **preprocessing):
    """Serves the model's pinned revision, from a folder of the model's own name."""
    (folder / model).mkdir(parents=True)
    for file in Path(snapshot_download(model, revision=REVISIONS[model], ignore_patterns=_UNUSED)).iterdir():
        if file.name == "preprocessor_config.json":
            (folder / model / file.name).write_text(json.dumps(json.loads(file.read_bytes()) | preprocessing))
        else:
            (folder / model / file.name).symlink_to(file)
    port, program = free_port(), Path(sys.executable).with_name("transformers")
    command = [program, "serve", model, "--host", "127.0.0.1", "--port", port, "--dtype", "float32"]
    server = Server(command, folder / "log", lambda: get(port, "/health")[0] == 200, seconds=400)
    server.port, server.url = port, f"http://127.0.0.1:{port}/v1"
    return server


def serve_smolvlm(folder):
    """Set to see a picture as one tile: its 17 take a CPU a minute."""
    return serve(SMOLVLM, folder, do_image_splitting=False)
