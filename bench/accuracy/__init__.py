"""Errors on raw tables, beside LightGBM and CatBoost."""
