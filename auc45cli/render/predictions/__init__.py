"""Predictions as rows of a file, or as a DataFrame."""
