"""A win rate in format version 1."""

from types import SimpleNamespace

from howsure.models.votes import VoteShares
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """The file holds the counts and the prior."""
    result.model = VoteShares(old.wins, old.losses, old.ties, tuple(old.prior))
    return result
