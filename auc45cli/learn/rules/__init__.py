"""This package simplifies a tree into an ordered rule list, by the method of C4.5rules.

The modules are best read in this order:

1. `build` holds the entry points. It turns a tree's paths into rules, and runs the steps on them.
2. `bitmaps` represents sets of training rows, such as those that a rule covers.
3. `steps` implements C4.5's four steps.
4. `measures` defines what the steps optimise: C4.5's error estimates and description length, or AUC.
5. `budget` selects the best rules when their number or their false positives are limited, or when mistakes have costs.
"""
