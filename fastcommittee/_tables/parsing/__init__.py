"""Numbers, dates and durations that arrived as text."""
