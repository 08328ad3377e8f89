"""From a corpus to the files that trainers read."""
