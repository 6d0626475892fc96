"""The pruners, and the candidates that they leave."""
