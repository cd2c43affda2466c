"""Coherence measures, compatibility modes, scoring, and the result type `Scores`."""
