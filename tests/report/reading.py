"""What a result shows to a reader."""

from matplotlib.text import Text


def section(result, name):
    """By its name or its heading."""
    return next(each for each in result.document().sections if name in (each.name, each.heading))


def digests(result):
    """The tables that a terminal prints, the main one first."""
    return [table for each in result.document().sections for table in each.digests]


def words(figure):
    return [" ".join(text.get_text().split()) for text in figure.findobj(Text)]
