"""Posteriors as distributions or draws, and the quadrature that finds them."""
