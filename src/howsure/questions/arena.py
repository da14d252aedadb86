"""Which models do voters prefer?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_level, check_number, check_rng, check_unused
from howsure.core.errors import Fix, InputError, listing
from howsure.core.groups import label_text, repeats
from howsure.core.interval import by_method
from howsure.core.refusals import refusing_once
from howsure.core.types import LOSS, TIE, WIN, Engine, Integers, Missing, Rng
from howsure.data.matches import Matches, check_position
from howsure.data.votes import Ballots, one_group, read_votes
from howsure.frequentist.bradley_terry import METHOD, Sandwich
from howsure.inference.engines import infer
from howsure.models.bradley_terry.clustered import EstimatedRatings
from howsure.models.bradley_terry.davidson import Davidson
from howsure.results.result import Result
from howsure.results.text.arena import describe_arena

DEFAULT_PRIOR = 400.0
PRIOR_RANGE = (1.0, 4000.0)


@refusing_once
def arena(
    data: Any,
    *,
    a: Any = None,
    b: Any = None,
    winner: Any = None,
    cluster: Any = None,
    independent: bool = False,
    position: bool = False,
    group: Any = None,
    prior: float = DEFAULT_PRIOR,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Elo ratings and rank intervals, from votes between pairs of models.

    A Bayesian Bradley-Terry model with ties stands beside maximum likelihood with sandwich
    intervals. In both, a model that leads by d points expects a score of 1 / (1 + 10^(-d/400)),
    where a tie counts as half a win. Ratings average 1,000. With clusters, the Bayesian model is of
    the estimates and their sandwich covariance, under the same prior.

    Parameters
    ----------
    data : data frame or path
        A row for each vote.
    a, b : column, optional
        The two models, in the order shown. By default the columns model_a and model_b, a and b,
        or left and right.
    winner : column, optional
        Holds model_a or model_b, a or b, left or right, tie, tie (bothbad), or the winning
        model's name. By default the column winner.
    cluster : column or list of columns, optional
        Groups related votes, such as those of one voter. Several columns each group them in their
        own way. Votes on one prompt, question or other item are clustered without being asked.
    independent : bool, default False
        Treat the votes as independent, even where there is such a column.
    position : bool, default False
        Estimate the advantage of being shown first, and take it out of the ratings.
    group : label, optional
        Where the models fall into groups that never met, rate the group that has this model.
    prior : float, default 400
        About how many points a model is expected to differ from its opponents, as an sd.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with votes that have no winner.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With each model's `rating` and `rank`, and any `position_effect`. `compare(a, b)` adds the
        `win_rate` that their ratings imply.

    Examples
    --------
    >>> import howsure as hs
    >>> votes = {
    ...     "model_a": ["new"] * 100,
    ...     "model_b": ["old"] * 100,
    ...     "winner": ["new"] * 60 + ["old"] * 20 + ["tie"] * 20,
    ... }
    >>> result = hs.arena(votes)
    >>> round(result.confidence("rating", "new").estimate)
    1074
    >>> result.compare("new", "old").verdict
    'better'
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("position", position, (True, False))
    if check_choice("independent", independent, (True, False)):
        check_unused("with independent=True", cluster=cluster)
    if not PRIOR_RANGE[0] <= (prior := check_number("prior", prior)) <= PRIOR_RANGE[1]:
        raise InputError(
            f"prior={prior:g} is an sd in Elo points. "
            f"Give one from {PRIOR_RANGE[0]:g} to {PRIOR_RANGE[1]:g}."
        )
    columns = {"a": a, "b": b, "winner": winner}
    shared = {"where": where, "missing": missing, "ignore": ignore}
    ballots = read_votes(data, columns, cluster, independent=independent, **shared)
    notes += ballots.notes
    ballots = one_group(ballots, group, notes)
    if (ballots.outcome == TIE).all():
        raise InputError("Every vote is a tie, so nothing sets the models apart.")

    models, clusters = ballots.models, _clusters(ballots)
    matches, rows = Matches.of(
        ballots.first, ballots.second, ballots.outcome, len(models), position
    )
    if position:
        check_position(matches)
    sandwich = Sandwich.of(matches, rows, ballots.outcome, clusters)
    if sandwich.penalised:
        notes.append(_unbeaten_note(ballots, matches))
    # Names decide the order only among models that the votes do not tell apart.
    ratings = sandwich.values[: len(models)].round(7)
    names = np.array([label_text(model) for model in models])
    order = np.lexsort((names, matches.by_model(matches.votes), -ratings))
    models = tuple(models[i] for i in order)
    matches, sandwich = matches.renumbered(np.argsort(order)), sandwich.reordered(order)

    votes = Davidson(models, matches, prior, sandwich.values)
    model = EstimatedRatings(votes, sandwich.covariance, sandwich.df) if clusters else votes
    sample = infer(model, engine, generator)
    rating = Quantity(
        "rating",
        sample["rating"],
        models,
        "model",
        {METHOD: [one.interval(level, METHOD) for one in sandwich.ratings(len(models))]},
        pairs=sandwich.pairs(len(models)),
        uses_median=prior < DEFAULT_PRIOR,
    )
    quantities = [rating, Comparisons(rating, level).ranks("higher")]
    if position:
        effect = by_method(sandwich.position_effect().interval(level, METHOD, test=True))
        quantities.append(Quantity("position_effect", sample["position_effect"], confidence=effect))
    result = Result.of("arena", model, sample, quantities, level, generator, notes, better="higher")
    fewest_clusters = min((int(codes.max()) + 1 for codes in clusters), default=0)
    return result.described(describe_arena, matches, fewest_clusters)


def _clusters(ballots: Ballots) -> list[Integers]:
    """Each vote's cluster, for each grouping in which any two votes share one."""
    for cluster in ballots.clusters:
        if len(cluster.levels) == 1:
            raise InputError(
                f"{cluster.name!r} puts every vote in one cluster, which cannot show how much "
                "clusters vary. For ratings on that one alone, use independent=True in place of "
                "cluster=.",
                Fix(independent=True, cluster=None),
            )
    return [cluster.codes for cluster in ballots.clusters if repeats(cluster.codes)]


def _unbeaten_note(ballots: Ballots, matches: Matches) -> str:
    reasons = []
    for verb, sides in (("won", (WIN, LOSS)), ("lost", (LOSS, WIN))):
        count = sum(
            np.bincount(model, matches.counts[:, outcome], matches.size)
            for model, outcome in zip((matches.first, matches.second), sides, strict=True)
        )
        every = np.flatnonzero(count == matches.by_model(matches.votes))
        if names := sorted((ballots.models[i] for i in every), key=str):
            reasons.append(f"{listing(names, 4)} {verb} every vote")
    reason = " and ".join(reasons) or "some models, or one side, won every vote against the rest"
    return (
        f"Maximum likelihood has no finite answer, as {reason}. "
        "The confidence intervals use Firth's penalty, and the prior limits the credible ones."
    )
