"""From bytes to batches of cells. Start at `opening`."""
