"""Averaging and bagging, and the adapter for other libraries' estimators."""
