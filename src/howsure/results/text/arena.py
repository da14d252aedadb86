"""What an arena prints."""

from howsure.core.errors import counted
from howsure.core.types import TIE
from howsure.data.matches import AVERAGE_RATING, Matches
from howsure.results.answer import Answer
from howsure.results.display import ranking, with_interval
from howsure.results.document import Description


def describe_arena(result: Answer, matches: Matches, clusters: int) -> Description:
    """The ranking, and what was treated as random. `clusters` is 0 for independent votes."""
    votes, ties = int(matches.votes.sum()), int(matches.counts[:, TIE].sum())
    ranked = ranking(result, result.quantity(), "model", "Elo rating")
    blocks = [
        f"Elo ratings of {matches.size:,} models from {counted(votes, 'vote')}, with "
        f"{counted(ties, 'tie')} (higher is better; the average is {AVERAGE_RATING:,.0f})",
        *ranked.summary,
    ]
    if matches.position:
        effect = with_interval(result, result.quantity("position_effect"))
        blocks.append(f"Being shown first is worth {effect} points. The ratings are net of it.")
    basis = "Votes are treated as a random sample. If some share a prompt, use cluster=."
    if clusters:
        basis = (
            f"The {clusters:,} clusters are treated as a random sample. The model is of the "
            "estimated ratings and their covariance."
        )
    return ranked._replace(summary=blocks, random=basis)
