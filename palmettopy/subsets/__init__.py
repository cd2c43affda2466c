"""Subsets of an index's documents: conditions on metadata fields, and scores by group."""
