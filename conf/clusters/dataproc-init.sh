#!/bin/bash
# Dataproc runs this on each node: it installs the wheel into the Python that Spark uses.
set -eo pipefail
source /etc/profile
folder=$(mktemp -d)
gcloud storage cp "$(/usr/share/google/get_metadata_value attributes/wheel-folder)/*.whl" "$folder"
"${PYSPARK_PYTHON:-python}" -m pip install "$(echo "$folder"/*.whl)[gcs]" 'pandas<3'
