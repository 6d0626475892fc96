"""This package labels the nodes of a grown tree, prunes it, and chooses its size on held-out rows."""
