"""This package defines the kinds of column (number, date, category and ordinal), and how each is read."""
