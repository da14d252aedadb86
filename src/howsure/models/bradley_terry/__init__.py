"""Ratings from votes between pairs of models (Bradley and Terry 1952)."""
