"""Writing an item selector of your own."""

from stopwise.engine.selectors.registry import register
from stopwise.engine.view import View

__all__ = ["View", "register"]
