"""Scoring the held-out rows, and turning probabilities into decisions."""
