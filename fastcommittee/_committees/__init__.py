"""Committees: who trains on what, and how their answers are combined."""
