"""This package presents the results of `compare`. Start at `comparison`."""
