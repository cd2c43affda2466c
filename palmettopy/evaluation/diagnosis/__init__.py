"""Diagnose each topic of a model: its verdict, its percentile among random topics, its themes and its duplicates."""
