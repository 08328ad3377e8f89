"""Join the chosen blocks into plain text or Markdown."""
