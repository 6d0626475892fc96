"""Several algorithms on several sets. Start at `comparing`."""
