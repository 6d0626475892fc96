"""This package writes the reports that the commands print for people."""
