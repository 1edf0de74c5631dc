"""Blueprints, met through shadow tests."""
