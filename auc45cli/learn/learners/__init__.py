"""This package has one learner for each form of model. `learner` defines their common interface."""
