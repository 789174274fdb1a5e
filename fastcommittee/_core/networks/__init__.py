"""The loops that train and run networks."""
