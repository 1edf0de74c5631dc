VERSION = "0.3.0"

ENGINE_VERSION = 4
"""Rises whenever the same design, seed and answers could lead to other items, scores or stops."""
