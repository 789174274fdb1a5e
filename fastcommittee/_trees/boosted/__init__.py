"""The complete trees that gradient boosting grows."""
