"""Compiled code: it checks arrays, drops the GIL and runs the loops."""
