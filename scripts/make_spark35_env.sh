#!/bin/sh
# Usage: make_spark35_env.sh FOLDER EXTRA, with .venv/bin on PATH.
# Install this project with that extra, on spark35.txt and the oldest wheels that it accepts.
set -eu
cd "$(dirname "$0")/.."
export UV_SYSTEM_CERTS=1

uv venv --quiet --allow-existing --python python "$1"
uv pip compile --quiet --python "$1/bin/python" pyproject.toml --extra tokenize --extra perplexity \
    --extra onnx --extra pdf --extra trafilatura --no-deps --only-binary :all: \
    --resolution lowest-direct --overrides scripts/spark35.txt \
    --output-file "$1/oldest.txt" --upgrade
# The tests' gcsfs needs later versions of these. The other environment has their oldest.
[ "$2" != dev ] || sed -i -E '/^(fsspec|google-crc32c|requests)==/d' "$1/oldest.txt"
# The tests build models with onnx, whose later versions need NumPy 2.
echo 'onnx<1.19' >> "$1/oldest.txt"
uv pip install --quiet --python "$1/bin/python" --editable ".[$2]" \
    --requirements scripts/spark35.txt --overrides scripts/spark35.txt --constraints "$1/oldest.txt"
# Into a cache of its own, so that the kernels really compile under this NumPy.
NUMBA_CACHE_DIR="$1/kernels" "$1/bin/python" -m redpajama_spark.kernels
