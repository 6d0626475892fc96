"""This module runs the command line for `python -m auc45cli`."""

from auc45cli.cli.main import main

main()
