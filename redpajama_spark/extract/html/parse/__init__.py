"""From bytes to a tree of elements and blocks of text, with formulas, code and tables."""
