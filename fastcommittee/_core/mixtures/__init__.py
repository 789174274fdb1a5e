"""The loops of the mixtures of experts."""
