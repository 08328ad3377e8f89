"""The build stage: apply a recipe, and write a version of the corpus."""
