"""From columns that have been read to bins, compact rows or a matrix."""
