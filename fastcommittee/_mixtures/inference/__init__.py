"""What a trained mixture says of its rows: criteria, standard errors and descriptions."""
