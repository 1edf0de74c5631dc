"""Reading the files that users have, and writing ours safely."""
