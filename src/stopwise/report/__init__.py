"""Results put into words, figures and HTML."""
