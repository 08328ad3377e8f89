"""The annotate stage: compute signals, MinHash signatures and scores from each document's text."""
