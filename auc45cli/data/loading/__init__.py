"""This package holds the steps of `data.training.load_training`."""
