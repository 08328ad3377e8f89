"""A linear-time HTML reader: bytes to tokens, tokens to blocks of text, blocks to main content."""
