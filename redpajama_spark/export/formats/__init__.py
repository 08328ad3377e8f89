"""One writer for each export format. `registry` lists them."""
