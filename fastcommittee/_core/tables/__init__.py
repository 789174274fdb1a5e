"""The loops that read, bin and encode tables."""
