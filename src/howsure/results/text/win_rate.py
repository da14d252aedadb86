"""What a win rate prints."""

from howsure.models.beta_priors import prior_text
from howsure.models.votes import VoteShares
from howsure.results.answer import Answer
from howsure.results.digits import chance
from howsure.results.display import estimate_text, interval_table, statement
from howsure.results.document import Description


def describe_win_rate(result: Answer, votes: VoteShares) -> Description:
    """The intervals, what they mean, and the chance of being ahead."""
    quantity = result.quantity()
    record, subject = f"{votes.wins:,} won, {votes.losses:,} lost", "The win rate"
    if votes.ties:
        record += f", {votes.ties:,} tied"
        subject += ", with a tie as half a win,"
    return Description(
        statement(result, quantity, subject),
        [
            interval_table(
                result, quantity, f"win rate {estimate_text(result, quantity)} ({record})"
            ),
            f"P(win rate > 50%): {chance(result.probability(above=0.5))}.",
        ],
        f"The votes are treated as a random sample. The model has {prior_text(votes.prior)}.",
    )
