"""Benchmarks beside peers, and the experiments."""
