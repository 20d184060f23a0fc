#!/usr/bin/env bash
# The system packages of an image, with any more that are given, and its user.
set -euo pipefail

apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
  ca-certificates libfribidi0 python3 tesseract-ocr tesseract-ocr-hin tesseract-ocr-rus "$@"
rm -rf /var/lib/apt/lists/*
useradd --uid 10001 --user-group --no-create-home --home-dir /tmp memedetox
install -d -o 10001 -g 10001 /var/cache/memedetox
