"""Fitting a formula model from its terms, with nothing to compile."""
