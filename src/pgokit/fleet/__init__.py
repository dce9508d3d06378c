"""Adds up many inputs: on this machine's cores, on a Dask cluster, or through any executor."""
