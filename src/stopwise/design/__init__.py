"""A design: its settings, the checks on them, and its files."""
