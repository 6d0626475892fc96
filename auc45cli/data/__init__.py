"""This package reads tables from files, infers what each column is, and converts the rows to arrays."""
