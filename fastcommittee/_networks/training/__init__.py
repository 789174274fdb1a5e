"""From data and settings to trained networks."""
