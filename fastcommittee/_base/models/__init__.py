"""Plain models, and the ensembles and trainers through which committees hold them."""
