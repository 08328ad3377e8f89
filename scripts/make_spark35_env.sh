#!/bin/sh
# Usage: make_spark35_env.sh FOLDER EXTRA, with .venv/bin on PATH.
# Make an environment with the libraries of spark35.txt, and this project with that extra.
set -eu
cd "$(dirname "$0")/.."
export UV_SYSTEM_CERTS=1

uv venv --quiet --allow-existing --python python "$1"
uv pip install --quiet --python "$1/bin/python" --editable ".[$2]" \
    --requirements scripts/spark35.txt --overrides scripts/spark35.txt
