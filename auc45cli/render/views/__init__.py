"""This package has one view for each form of model. `view` defines their common interface."""
