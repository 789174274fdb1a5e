"""The loops of stumps and decision trees."""
