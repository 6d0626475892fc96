"""This package turns a file or a pipe, which may be compressed or zipped, into blocks of whole lines of UTF-8."""
