"""This package exports a model as SQL, as Python or as a picture. It holds all the knowledge of those languages."""
