"""Finding, checking and loading models and word lists."""
