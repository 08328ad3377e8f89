"""From the bytes of a web page to its text: character sets and HTML."""
