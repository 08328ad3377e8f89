#!/bin/sh
# Make .venv-spark35, with the oldest libraries that we support, for tests/platforms.
# Run it with .venv/bin on PATH.
set -eu
cd "$(dirname "$0")/.."
export UV_SYSTEM_CERTS=1

uv venv --quiet --allow-existing --python python .venv-spark35
# pyspark 3.5 imports distutils, which setuptools supplies from Python 3.12 on.
uv pip install --quiet --python .venv-spark35/bin/python --editable '.[tokenize]' \
    'pyspark>=3.5.3,<3.6' 'delta-spark>=3.3,<3.4' 'numpy<2' 'pyarrow>=14.0.1,<15' 'pandas<2.2' \
    setuptools
