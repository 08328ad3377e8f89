"""Scores: the columns that need a model or a user's file. `registry` lists the kinds."""
