"""Estimates of theta, each with a state that takes one answer at a time."""
