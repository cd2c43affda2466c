"""Defaults that both the commands and the Python functions show. `--help` imports this, so it imports nothing."""

DEFAULT_MEMORY = "2GB"
PASSAGE_WINDOW = 50
