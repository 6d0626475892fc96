"""This package handles the SQL expressions of --where and --derive.

`parsing` checks the text of an expression, and `compiler` turns it into a `Program` of a few simple operations.
`evaluation` runs a program on arrays. A model file holds only programs, so it can never name any other operation.
"""
