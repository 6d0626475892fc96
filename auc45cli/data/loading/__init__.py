"""The steps of `training.load_training`."""
