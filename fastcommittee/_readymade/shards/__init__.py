"""Fitting a Dask table that is larger than memory: each member trains on a shard."""
