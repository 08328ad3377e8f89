"""Fitting classifiers, DSIR models and perplexity cut-offs to a user's own texts."""
