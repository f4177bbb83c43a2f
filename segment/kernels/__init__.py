"""The numba loops. A kernel calls only its own file: the cache misses changes in others."""
