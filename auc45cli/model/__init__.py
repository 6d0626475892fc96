"""This package holds trained models: their forms, their rules in words, their file, and their use on new rows."""
