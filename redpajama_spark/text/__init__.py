"""Numba kernels over Arrow buffers: decode, normalise, split and hash text."""
