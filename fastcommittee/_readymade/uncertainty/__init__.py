"""Calibration, intervals and sets, learnt from the out-of-fold rows."""
