"""This package runs whole experiments: a training with its estimate, a resampling, or a comparison of algorithms."""
