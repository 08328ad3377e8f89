"""Settings: their sections, defaults and files."""
