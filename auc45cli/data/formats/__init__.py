"""This package has a reader for each input format. Each one returns a `Source`, which yields batches of cells.

Start at `opening`, which detects the format and calls its reader. The text formats parse each block of lines in one
of two ways. The fast path hands the whole block to Arrow. The slow path reads line by line in Python, and takes any
block that Arrow would refuse or misread.
"""
