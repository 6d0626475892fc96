"""This package is the command line, with one module for each command. No other layer prints or exits."""
