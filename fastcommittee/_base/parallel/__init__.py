"""Threads, clusters and progress."""
