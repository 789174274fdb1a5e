"""Tables that Dask holds. Nothing imports this folder until it is given one."""
