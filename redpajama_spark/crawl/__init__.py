"""Reading a crawl: listings, fetching, records, charsets and extraction. Never imports Spark."""
