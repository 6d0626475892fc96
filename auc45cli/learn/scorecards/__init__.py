"""Scorecards: lines that each add whole points. Start at `choose`."""
