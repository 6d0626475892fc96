"""This package learns classifiers from labelled rows. Start reading at `fit.py`."""
