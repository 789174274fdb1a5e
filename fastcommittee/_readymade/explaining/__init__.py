"""From the members' contributions to explanations on the user's scale."""
