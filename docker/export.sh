#!/usr/bin/env bash
# Puts the bundle of the source in this folder at $2. The folder $1 outlasts the build, and keeps PyTorch, the hub's
# models and the last bundle, so that a bundle is exported again only if what it is made from has changed.
set -euo pipefail
export HF_HOME=$1/hub

uv venv --quiet --clear "$1/exporter"
uv pip install --quiet --python "$1/exporter/bin/python" --constraint constraints.txt --requirements pyproject.toml
"$1/exporter/bin/python" - "$1/memedetox" "$2" <<'PYTHON'
import shutil, sys
from pathlib import Path
from exporters.build import build_bundle
from exporters.sources import cached_bundle

folder = cached_bundle(Path(sys.argv[1]))
for outdated in {*folder.parent.glob("*/")} - {folder}:
    shutil.rmtree(outdated)
shutil.copytree(build_bundle(folder).folder, sys.argv[2])
PYTHON
chmod -R a+rX "$2"
