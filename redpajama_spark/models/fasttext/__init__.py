"""Predictions of fastText classifiers, from weights that the processes of a machine share."""
