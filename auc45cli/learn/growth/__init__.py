"""This package grows unpruned trees, on the real rows or on synthetic rows that a random forest has labelled.

Read the modules in this order:

1. `forests` is the entry point. It grows a tree on each sample of a training plan.
2. `grow` implements GrowTree, which calls the `search` package once for each level.
3. `branches` turns the winners of that search into the splits that a tree stores.
4. `thresholds` decides where a threshold goes between two neighbouring values.
5. `distil` implements distillation: a random forest labels synthetic rows, and one tree is grown on them.
6. `monitor` reports progress, and records the tables of `--show-splits`.
"""
