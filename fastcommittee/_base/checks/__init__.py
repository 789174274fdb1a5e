"""Checks of parameters, arguments and sizes."""
