"""The loops of gradient boosting, AdaBoost and filtering."""
