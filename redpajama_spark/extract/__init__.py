"""From the bytes of a web page to its text: character sets, HTML and PDF."""
