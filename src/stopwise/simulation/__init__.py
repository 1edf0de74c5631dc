"""Many examinees: running blocks, and summing up what happened."""
