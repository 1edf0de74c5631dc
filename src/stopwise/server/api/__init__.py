"""What every route shares, and the routes with which a test is taken."""
