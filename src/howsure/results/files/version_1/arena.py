"""An arena in format version 1."""

from dataclasses import replace
from types import SimpleNamespace

from howsure.data.matches import Matches
from howsure.frequentist.bradley_terry import Sandwich
from howsure.models.bradley_terry.clustered import EstimatedRatings
from howsure.models.bradley_terry.davidson import Davidson
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """The file holds each pair's votes, and the estimates with their covariance."""
    met, fit = old.matches, old.sandwich
    matches = Matches(met.first, met.second, met.counts, met.size, met.position)
    sandwich = Sandwich(fit.values, fit.covariance, fit.df, fit.penalised)
    votes = Davidson(tuple(old.models), matches, old.prior_sd, sandwich.values)
    result.model = (
        EstimatedRatings(votes, sandwich.covariance, sandwich.df) if old.clusters else votes
    )
    rating, *others = result.quantities
    result.quantities = [replace(rating, pairs=sandwich.pairs(matches.size)), *others]
    return result
