"""This package renders the HTML reports, and a model's display in a notebook."""
