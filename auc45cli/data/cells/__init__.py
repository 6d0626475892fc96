"""This package reads the value of a single cell: a category, a number, a date or a time of day.

The Python export pastes these modules, from below their imports, into one file. They must therefore import only the
standard library and each other, and no two of them may define the same top-level name. Users of the export read
their docstrings and comments.
"""
