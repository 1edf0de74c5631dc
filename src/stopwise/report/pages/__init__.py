"""The headline of a comparison, and the reports of the other kinds of result."""
