"""The two ready-made committees, under scikit-learn's API."""
