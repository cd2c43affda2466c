"""Analyses made of many scores: explain a topic, compare models, and correlate measures with ratings."""
