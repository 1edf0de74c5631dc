"""Finding the shortest design that meets stated demands."""
