"""Decision trees of any depth, alone and as a forest."""
