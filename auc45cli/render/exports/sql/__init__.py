"""This package writes a model as one SQL query, for any of the supported engines."""
