"""Weights and weighted statistics, shared by the bootstrap and the Bayesian bootstrap.

A `Statistic` is written once, as a function of weights on the data. A `Scheme` makes the weights:
whole counts for the bootstrap, Dirichlet weights for the posterior, and zeros for the jackknife.
A `Resampler` brings the two together, in pieces of bounded size. Where a statistic splits over
parts of the data, a `Pool` spares it most of the weights. `Resampled` holds a statistic's bootstrap
and jackknife under its `Design`, from which the posterior and the confidence intervals are made.
"""
