"""What every stage is given: the lake, the settings in force, and a way to report progress."""
