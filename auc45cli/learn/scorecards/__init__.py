"""This package fits scorecards. A scorecard divides a few columns into bins, and gives each bin whole points.

The modules are best read in this order:

1. `choose` holds the entry point. It fits a short scorecard, and asks `goodness_of_fit` whether a longer one is due.
2. `examples` prepares the weighted rows to fit to, both real and synthetic. `stability` rules out some columns.
3. `search` selects the bins step by step. A `binning` divides one column, `candidates` proposes new bins, and
   `boundaries` moves and rounds their limits.
4. `regression` fits a level to each bin, with the Newton's method of `logistic`.
5. `points` rounds the levels to points, and `draft` turns totals into scores and a threshold.
6. `ties` adds any bins that the scorecard needs in order to fill a budget.
7. `costs` repeats all that for several weightings, when a cost column comes with a minimum precision.
8. `bank_scale` converts the finished scorecard for `--pdo`.
"""
