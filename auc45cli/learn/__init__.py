"""Growing, pruning and validating. Start at `fit`."""
