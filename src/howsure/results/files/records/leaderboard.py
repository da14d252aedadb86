"""The records of leaderboards and of partial pooling."""

RECORDS = {
    "partial pooling model": "models.pooling.PartialPooling",
}
