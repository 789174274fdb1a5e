"""Gradient boosting, AdaBoost and boosting by filtering."""
