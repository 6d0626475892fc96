"""Training with a record, resampling, and comparisons."""
