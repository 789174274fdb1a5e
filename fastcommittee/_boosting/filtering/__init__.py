"""Boosting by filtering."""
