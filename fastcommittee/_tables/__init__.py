"""From a raw table to a float32 matrix."""
