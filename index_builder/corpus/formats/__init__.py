"""A reader for each corpus format."""
