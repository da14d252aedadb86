"""The records of leaderboards and of partial pooling."""

RECORDS = {
    "partial pooling model": "models.pooling.PartialPooling",
    "pooled scores model": "models.leaderboard.PooledScores",
    "published shares model": "models.leaderboard.PublishedShares",
    "published means model": "models.leaderboard.PublishedMeans",
    "breakdown model": "models.leaderboard.Breakdown",
    "outcome pairs": "frequentist.board_pairs.OutcomePairs",
    "published pairs": "frequentist.board_pairs.PublishedPairs",
}
