"""This package finds the best split of every column at every node of a level, and chooses one for each node.

No Python loop runs over rows or nodes. A block of columns is searched at all the nodes at once, so most arrays are
indexed by *segment*: one column at one node, numbered `index of the column in its block * n_nodes + node`. A *bin*
holds the rows of a segment that have one value, and a *cut* is a boundary between two bins.

Read the modules in this order:

1. `split` is the entry point. It searches the blocks of columns, and compares their best splits.
2. `criteria` defines the impurities, from which every gain is computed.
3. `ranks` encodes each column as small integers, once for a whole training.
4. `frontier` holds a level's nodes and rows, and sorts a block of their columns into a histogram.
5. `histogram` tells how much weight of each class lies before any cut.
6. `scoring` turns the class weights on the two sides of a cut into a score.
7. `numeric` finds the best thresholds, and `many_classes` shortlists them if there are many classes.
8. `nominal` finds the best groups of categories.

Class weights have the class as their first axis, so that a sum over the classes adds a few long rows. `take` is used
where it is faster than indexing, and with its fastest mode, "wrap", where an index cannot be out of range.
"""
