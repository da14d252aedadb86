"""The records of `rate`, `win_rate` and `arena`."""

RECORDS = {
    "gamma-poisson model": "models.poisson.GammaPoisson",
    "negative binomial model": "models.negative_binomial.NegativeBinomialRate",
    "vote shares model": "models.votes.VoteShares",
    "matches": "data.matches.Matches",
    "davidson model": "models.bradley_terry.davidson.Davidson",
    "estimated ratings model": "models.bradley_terry.clustered.EstimatedRatings",
}
