"""Blueprints, met through shadow tests. Importing this loads the solver."""

from stopwise.engine.blueprint.model import Blueprint
from stopwise.engine.blueprint.requirements import Requirements

__all__ = ["Blueprint", "Requirements"]
