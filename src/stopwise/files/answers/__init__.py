"""Reading recorded answers: find the shape, gather the cells as written, then turn them into categories."""
