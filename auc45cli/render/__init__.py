"""Reports, exports and output rows."""
