"""Recipes: YAML rules, checked without Spark and turned into column expressions."""
