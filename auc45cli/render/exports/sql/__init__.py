"""This package writes a model as one SQL query. Start reading at `query`."""
