"""Stored tests as tables."""
