"""This package writes predictions as the rows of a file, or as a DataFrame."""
