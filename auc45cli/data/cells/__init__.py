"""What one cell means.

These modules use only the standard library and each other, because a Python export is a copy of them.
"""
