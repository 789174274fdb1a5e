"""From the members' contributions to importances, and to explanations on the user's scale."""
