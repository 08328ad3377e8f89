"""The peers: other corpus tools, each in its own environment and measured as this one is."""
