"""What training learns of each kind of column, and how later ones are read."""
