"""The routes that need the operator's key."""
