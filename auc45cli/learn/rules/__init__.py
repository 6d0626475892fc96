"""From a tree to an ordered rule list."""
