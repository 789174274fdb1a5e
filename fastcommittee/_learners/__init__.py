"""Single learners, and how they train alone or as the members of a plan."""
