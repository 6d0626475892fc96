"""A model as SQL, Python or a picture."""
