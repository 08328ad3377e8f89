"""Input files: finding them, telling their format, and reading their records."""
