"""The only code that knows Delta: schemas, commits, state, releases and clean-up."""
