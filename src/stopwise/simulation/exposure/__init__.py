"""Counting exposure, and fitting the probabilities that hold it under a cap."""
