"""One reader for each input format. `registry` lists them."""
