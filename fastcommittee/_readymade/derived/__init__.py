"""Columns that combine two or three of the table's own, and the search for them."""
