"""Signatures, candidate pairs, and the clusters that they join."""
