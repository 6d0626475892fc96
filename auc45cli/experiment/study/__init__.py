"""This package compares several algorithms on several data sets. Its entry point is `comparing.run_comparison`."""
