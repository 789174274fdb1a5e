"""Other libraries, each doing a workload as fast as it can."""
