"""Trees, rule lists, and the model file."""
