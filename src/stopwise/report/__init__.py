"""Every page, figure and sentence about a result. A section of a study's report is written with these names."""

from stopwise.report.core import display
from stopwise.report.core.comparison import Comparison
from stopwise.report.core.document import Document, Section
from stopwise.report.core.figures import Looks, Panel, Panels
from stopwise.report.core.registry import frames, register

__all__ = ["Comparison", "Document", "Looks", "Panel", "Panels", "Section", "display", "frames", "register"]
