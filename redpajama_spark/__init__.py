"""Turn Common Crawl into LLM training data on Spark and Delta Lake."""
