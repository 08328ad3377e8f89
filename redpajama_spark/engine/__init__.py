"""Getting a Spark session, and running plain Python tasks on it."""
