"""The training data, its splits, and the part of it that each member gets."""
