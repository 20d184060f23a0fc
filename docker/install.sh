#!/usr/bin/env bash
# Builds the bundle into $1/bundle, and installs what a worker needs, with no PyTorch, into $1/venv.
set -euo pipefail
cd "$(dirname "$0")/.."
exporter=$(mktemp -d)

python3 -m venv "$exporter"
"$exporter/bin/pip" install --quiet uv
"$exporter/bin/uv" pip install --python "$exporter/bin/python" --constraint constraints.txt .
"$exporter/bin/memedetox" export --out "$1/bundle"

python3 -m venv --without-pip "$1/venv"
# Compiled now, because the root file system will be read-only.
"$exporter/bin/uv" pip install --python "$1/venv/bin/python" --constraint constraints.txt \
  --excludes docker/not-for-serving.txt --compile-bytecode --link-mode copy '.[msk]'
rm -rf "$exporter"
