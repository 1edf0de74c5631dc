"""Whatever narrows the choice of items or delays the end of a test."""
