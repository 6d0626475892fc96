"""The split search: every column's best test at every node of a level. Start at `split`."""
