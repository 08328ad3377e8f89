"""Helpers for testing code that reads crawls, ours or yours."""
