"""`transformers serve`, a real OpenAI-compatible server."""

import json
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from tests.servers.process import Server
from tests.servers.stand_ins import SMOLVLM
from tests.support import free_port, get


def serve(model, folder):
    port, program = free_port(), Path(sys.executable).with_name("transformers")
    command = [program, "serve", model, "--host", "127.0.0.1", "--port", port, "--dtype", "float32"]
    server = Server(command, folder / "log", lambda: get(port, "/health")[0] == 200, seconds=400)
    server.port, server.url = port, f"http://127.0.0.1:{port}/v1"
    return server


def serve_smolvlm(folder):
    """From a folder of the model's own name, set to see a picture as one tile: its 17 take a CPU a minute."""
    (folder / SMOLVLM).mkdir(parents=True)
    for file in Path(snapshot_download(SMOLVLM, ignore_patterns="onnx/*")).iterdir():
        if file.name == "preprocessor_config.json":
            one_tile = json.loads(file.read_bytes()) | {"do_image_splitting": False}
            (folder / SMOLVLM / file.name).write_text(json.dumps(one_tile))
        else:
            (folder / SMOLVLM / file.name).symlink_to(file)
    return serve(SMOLVLM, folder)
