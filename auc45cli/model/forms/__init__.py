"""This package has one module for each form that a model can take. `classifier` defines their common interface."""
