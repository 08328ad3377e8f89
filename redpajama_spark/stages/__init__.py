"""Each stage reads, transforms, writes and records."""
