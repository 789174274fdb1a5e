"""Mixtures of experts, flat and hierarchical."""
