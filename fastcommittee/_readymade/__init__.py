"""The committees for raw tables, which need no tuning."""
