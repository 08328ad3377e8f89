"""The ingest stage: read input files into `documents`, `rejects` and `sources`."""
