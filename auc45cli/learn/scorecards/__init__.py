"""This package fits scorecards. A scorecard is a list of lines, each of which adds whole points if its condition holds.

The modules are best read in this order:

1. `choose` holds the entry point. It fits a direct and a distilled scorecard, and chooses by cross-validation.
2. `examples` prepares the weighted rows to fit to, both real and synthetic.
3. `lines` selects the conditions, by forward selection in a logistic regression.
4. `logistic` fits that regression.
5. `points` rounds its coefficients to points, and turns totals into scores and a threshold.
6. `ties` adds any lines that the scorecard needs in order to fill a budget.
7. `costs` repeats all that for several weightings, when a cost column comes with a minimum precision.
"""
