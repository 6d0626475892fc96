"""What to flag. A policy shapes the pruning as well as the cut, and held-out rows set how far it goes."""
