"""AdaBoost and boosting by filtering."""
