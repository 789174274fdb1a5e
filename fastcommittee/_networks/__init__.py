"""The delta rule, the perceptron and the MLPs, on one trainer."""
