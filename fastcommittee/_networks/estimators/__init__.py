"""The delta rule, the perceptron and the MLPs, under scikit-learn's API."""
