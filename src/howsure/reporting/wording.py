"""A report's conclusion, its table of comparisons, and its methods paragraph."""

from importlib.metadata import version

from howsure.core.groups import label_text
from howsure.core.notes import caveat
from howsure.results.digits import chance, level_text
from howsure.results.display import (
    collapse_sentence,
    contenders,
    digits_for,
    estimate_text,
    method_name,
    name_list,
)
from howsure.results.document import Block, Table
from howsure.results.result import Result
from howsure.results.text.difference import verdict_sentence

MOST_COMPARISONS = 12

_MODELS = {
    "accuracy": "Accuracy has a binomial likelihood and a uniform prior. Any related items or "
    "repeated attempts were weighted as clusters, by the Bayesian bootstrap. The test items were "
    "treated as random, and the trained model as fixed.",
    "mean": "The mean has the posterior of the Bayesian bootstrap (Rubin 1981) over the items or "
    "their clusters, with a little prior mass on values that were not seen. The test items were "
    "treated as random, and the trained model as fixed.",
    "compare": "The two systems were compared on the basis given with the results. Right and wrong "
    "answers have a Dirichlet or Beta posterior, and graded or clustered scores that of the "
    "Bayesian bootstrap. The test items were treated as random, and the trained models as fixed.",
    "leaderboard": "Models were paired on the items that they share, where per-item scores were "
    "available, and repeated attempts at an item were averaged. The test items were treated as "
    "random, and the tasks and trained models as fixed. Scores were not shrunk towards each other.",
    "seeds": "Scores were modelled as a mean for each configuration, normal effects of seeds and "
    "of any folds, and normal noise with a partially pooled standard deviation for each "
    "configuration. Seeds, and any folds or items, were treated as random, with the correction of "
    "Nadeau and Bengio (2003) for folds. The means have flat priors; that of a lone "
    "configuration's seeds has the Bayesian bootstrap's posterior.",
    "suite": "Scores were aggregated over tasks by their interquartile mean (Agarwal et al. 2021). "
    "The posterior is the Bayesian bootstrap's, with Student's tails for few seeds. Seeds were "
    "treated as random, and tasks as fixed.",
    "curve": "Runs were treated as random. Each mean curve has Student-t errors, correlated "
    "over steps, with variances moderated towards those of neighbouring steps, and a band that "
    "holds all steps at once. Final scores and areas were compared as one score for each run.",
    "sweep": "Scores were modelled as a sum of the settings' effects, their pairwise interactions "
    "and normal noise, with a learned prior scale for each term. The winner's score was partially "
    "pooled with its contenders'. Trials were treated as random.",
    "scaling_law": "The loss was modelled as a floor plus power laws, with log-normal "
    "noise and a Gaussian process for the law's misfit. Predictions allow for the law to bend "
    "beyond the data.",
    "arena": "Votes were modelled by a Bradley-Terry model with ties, on the Elo scale. The votes, "
    "or their prompts, were treated as random.",
    "metric": "The metric's posterior is the Bayesian bootstrap's, with a little prior weight on "
    "items that the sample may have missed. The test items were treated as random.",
    "calibration": "Predictions were put in bins by their probability, and the bins' accuracies "
    "were pooled about a logistic trend (Cox 1958), with exceptions allowed. The test items were "
    "treated as random.",
}


def conclusion(result: Result, subject: str) -> str:
    """The answer in one sentence, and others if runs collapsed or never finished."""
    sentences = _answer(result, subject), collapse_sentence(result.fitted), caveat(result.dropped)
    return " ".join(filter(None, sentences))


def _answer(result: Result, subject: str) -> str:
    if "conclusion" in result.about:
        return result.about["conclusion"]
    main, level = result.compared, level_text(result.level)
    digits = digits_for(result, main)
    subject = subject if main is result.quantity() else f"{main.name} {subject}"
    if result.contrast:
        gap = f"the difference is {digits.span(result.credible())} with probability {level}"
        return f"On {subject}, {verdict_sentence(result)}: {gap}."
    if len(main) == 1:
        span = digits.span(result.credible(main.name))
        return f"The expected {subject} is {span} with probability {level}."
    best = [label_text(main.labels[i]) for i in contenders(result, main)]
    if len(best) == 1:
        return f"On {subject}, {best[0]} is the best of {len(main):,}."
    if len(best) == len(main):
        return f"On {subject}, these data can't tell which of the {len(main):,} is best."
    names = name_list(best, 5)
    return f"On {subject}, these data can't tell which of {names} is the best of {len(main):,}."


def comparisons(result: Result, rope: float | None) -> list[Block]:
    """The leader against its nearest rivals."""
    main = result.compared
    if len(main) < 2 or "conclusion" in result.about:
        return []
    medians = main.posterior.quantile(0.5) * (-1 if result.better == "higher" else 1)
    leader, *others = (main.labels[i] for i in medians.argsort()[: MOST_COMPARISONS + 1])
    rows = []
    for other in others:
        gap = result.compare(leader, other, rope=rope)
        difference = gap.quantity()
        digits, interval = (
            digits_for(gap, difference),
            (difference.simultaneous or [gap.credible(method="eti")])[0],
        )
        above = chance(gap.probability(above=0))
        rows.append(
            [
                label_text(other),
                estimate_text(gap, difference),
                digits.span(interval),
                above,
                gap.verdict,
            ]
        )
    scope = "\nfor all pairs at once" * (len(main) > 2)
    header = [
        f"{label_text(leader)} less",
        "difference",
        f"{level_text(result.level)} credible{scope}",
        "P(above 0)\nunadjusted",
        "verdict",
    ]
    hidden = len(main) - 1 - len(others)
    return [
        Table(header, rows, "<>>><"),
        *[f"The other {hidden:,} lie further behind."] * bool(hidden),
    ]


def methods(result: Result, analysis: str) -> str:
    """A paragraph for a paper."""
    main, found, level = result.compared, result.diagnostics, level_text(result.level)
    text = (
        f"Results were analysed with howsure {version('howsure')}. {_MODELS[analysis]} We report "
    )
    text += f"{level} highest-posterior-density credible intervals"
    if main.confidence:
        text += f", and {level} confidence intervals ({method_name(main.recommended_method)})"
    text += ". "
    if any(one.is_rank for one in result.quantities) and len(main) > 2:
        text += "Ranks and differences rest on credible intervals that hold for all pairs at once. "
    if found.ess is None:
        return f"{text}The posterior was computed without sampling."
    how = {
        "nuts": "by the No-U-Turn sampler",
        "metropolis": "by differential-evolution Metropolis chains",
        "gibbs": "by Gibbs sampling",
        "importance": "by Pareto-smoothed importance sampling",
    }
    text += f"The posterior was sampled {how.get(found.engine, 'directly')}"
    return f"{text}, with at least {found.ess:,.0f} effective draws."
