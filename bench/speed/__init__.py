"""Timings beside peers, how they scale, and how soon a fit can be interrupted."""
