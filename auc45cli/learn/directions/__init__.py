"""This package holds what a tree needs to obey `--increasing` and `--decreasing`, which are monotonic constraints.

The split search already refuses a threshold whose two sides go against a direction. That is not enough, because two
rows that differ in one column can end in leaves that are far apart in the tree. Read the modules in this order:

1. `order` finds which leaves must have at least the risk of which others.
2. `isotonic` pools the values that break such an order.
3. `pruning.ordering`, outside this package, applies both to a tree's probabilities, labels and scores.
4. `separate` edits the tree beforehand, so that less has to be pooled. It works on the linked nodes of `editable`, and
   `pruning.separation` calls it.
"""
