"""Predicting the time, storage and cost of a run from a trial on a few of its files."""
