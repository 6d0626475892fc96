"""This package turns models and their figures into text, pictures, code and files. It never prints."""
