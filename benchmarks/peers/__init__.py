"""Other corpus tools, each installed in an environment of its own and measured as ours is."""
