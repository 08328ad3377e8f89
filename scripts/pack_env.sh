#!/bin/sh
# Build the wheel, and environment.tar.gz for `spark-submit --archives`. Needs uv on PATH.
#
#     [PYTHON=/usr/bin/python3.11] [EXTRAS=s3,tokenize] scripts/pack_env.sh [FOLDER]
#
# The archive links to its interpreter, so the cluster must have that Python at the same path,
# and the same operating system and CPU family.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$project/dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export UV_SYSTEM_CERTS=1

uv build --quiet --wheel --out-dir "$work" "$project"
wheel=$(echo "$work"/*.whl)
uv venv --quiet --relocatable --python "${PYTHON:-python}" "$work/environment"
# The cluster brings pyspark, whose Arrow functions import pandas and, on 3.5, distutils.
uv pip install --quiet --python "$work/environment/bin/python" --link-mode copy \
    "${wheel}[${EXTRAS-s3}]" 'pandas>=2.2,<3' setuptools
tar -c -C "$work/environment" --use-compress-program 'gzip -1' -f "$work/environment.tar.gz" .

mkdir -p "$out"
mv "$wheel" "$work/environment.tar.gz" "$out"
echo "Wrote $(basename "$wheel") and environment.tar.gz to $out"
