"""From a file or a pipe to blocks of whole lines, whatever it is packed in."""
