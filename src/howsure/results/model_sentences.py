"""Each model in a sentence or two, for a methods paragraph. They go by their records' names."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from howsure.results.display import name_list
from howsure.results.files.schema import record_name
from howsure.results.text.mean import prior_mass_text


class Random(str):
    """A sentence that says what was treated as random."""

    __slots__ = ()

    @classmethod
    def of(cls, units: str) -> "Random":
        """That these were."""
        return cls(f"{units} were treated as random.")


_BOOTSTRAP = "the Bayesian bootstrap (Rubin 1981)"
_ITEMS = Random("The test items were treated as random, and trained models as fixed.")
_FOLDS = "Folds share training data, which the correction of Nadeau and Bengio (2003) allows for."
_POOLING = (
    "Beside the unshrunk values, partially pooled ones have a scale mixture of normals as their "
    "population (Stephens 2017)."
)
# The models whose sentence does not depend on their fields.
_FIXED = {
    "additive model": "Scores were modelled as a sum of the settings' effects, their pairwise "
    "interactions and normal noise, as in a functional ANOVA (Hutter, Hoos and Leyton-Brown 2014).",
    "best of n model": f"The best of n trials has the posterior of {_BOOTSTRAP}, with an "
    "exponential tail past the best score.",
    "calibration bins model": "Predictions were binned by their probability, and the bins' "
    "accuracies were pooled about a logistic trend (Cox 1958), with exceptions allowed.",
    "calibration curve model": "The calibration curve has a Pólya tree prior (Lavine 1992).",
    "calibration ratios model": "The log ratios of errors to claimed sds, in bins of similar sds, "
    "were pooled about a line.",
    "cluster correlation model": "The correlation within clusters has a Beta-binomial model.",
    "confusion model": "The confusion matrix has a Dirichlet posterior, with a uniform prior on "
    f"each ratio of its cells. Any AUC has the posterior of {_BOOTSTRAP}.",
    "effect sizes model": "Each factor's effects have a normal prior with a learned sd, which "
    "gives its share of the variance (Gelman 2005).",
    "estimated ratings model": "Ratings on the Elo scale were estimated by a Bradley-Terry model, "
    "and have a sandwich posterior (Müller 2013).",
    "informed means model": "The means were given an informative normal prior.",
    "judged model": "The human score was predicted from the judges' by a line fitted to the "
    f"labelled items, with the posterior of {_BOOTSTRAP}.",
    "mean curves model": "Each mean curve has Student-t errors, correlated over steps, with "
    "variances moderated towards those of neighbouring steps (Smyth 2004). Its band holds all "
    "steps at once.",
    "operating curve model": f"The curve has the posterior of {_BOOTSTRAP}, with one unseen item "
    "of each kind past both ends of the scores. Its band holds all points at once.",
    "partial pooling model": _POOLING,
    "pooled scores model": _POOLING,
    "scaling law model": "The outcome was modelled as a floor plus power laws, with log-normal "
    "noise and a Gaussian process for the law's misfit (Kennedy and O'Hagan 2001). Predictions "
    "allow for the law to bend beyond the data. The least-squares fit beside it has sandwich "
    "standard errors, for noise that is proportional to the outcome.",
    "task differences model": "The tasks' true differences follow Student's t (Benavoli and "
    "others 2017).",
}
_RANDOM = {
    "additive model": Random.of("Trials"),
    "calibration bins model": _ITEMS,
    "calibration curve model": _ITEMS,
    "confusion model": _ITEMS,
    "estimated ratings model": Random.of("Clusters of votes"),
    "judged model": _ITEMS,
    "mean curves model": Random.of("Runs"),
    "operating curve model": _ITEMS,
    "scaling law model": Random.of("The runs' noise and the law's misfit"),
    "task differences model": Random.of("Tasks"),
}


def model_sentences(model: Any) -> Iterator[str]:
    """Those of a model and of its parts. Some may repeat."""
    name = record_name(type(model))
    if name in _FIXED:
        yield from filter(None, [_FIXED[name], _RANDOM.get(name)])
    elif name in _WRITERS:
        yield from _WRITERS[name](model)
    elif name == "slices model":
        yield "Each slice was analysed by itself in the same way."
    elif name == "joint model":
        # The later parts of one kind are side results, such as a rate of collapses.
        first, *others = model.parts
        yield from model_sentences(first)
        for part in others:
            if record_name(type(part)) not in _SIDE_RESULTS:
                yield from model_sentences(part)
    elif name == "submodel":
        yield from model_sentences(model.model)
    elif name == "difference model":
        yield from (*model_sentences(model.a), *model_sentences(model.b))
        yield "The two systems were treated as independent."
    else:
        raise TypeError(f"{name} has no sentence.")


def _shares(model: Any) -> Iterator[str]:
    a, b = map(np.unique, model.prior)
    prior = f"a Beta({a[0]:.6g}, {b[0]:.6g}) prior" if len(a) == len(b) == 1 else "Beta priors"
    yield f"Right answers were modelled as binomial, with {prior}."
    yield _ITEMS


def _paired_outcomes(model: Any) -> Iterator[str]:
    prior = ", ".join(f"{mass:g}" for mass in model.prior)
    yield f"The systems were paired on items, whose four outcomes have a Dirichlet({prior}) prior."
    yield _ITEMS


def _means(model: Any) -> Iterator[str]:
    unit = model.sample.unit if model.sample else "unit"
    paired = ", in which the systems share their weights" * (len(model.estimate) > 1)
    yield f"Means have the posterior of {_BOOTSTRAP}{paired}, with {prior_mass_text(model)}."
    units = "items, or any clusters of them," if unit == "unit" else f"{unit}s"
    yield Random.of(f"The {units}")


def _estimates(model: Any) -> Iterator[str]:
    errors = "normal" if np.isinf(model.df).all() else "Student-t"
    prior = "a normal prior" if model.prior else "a flat prior"
    yield f"Estimates were modelled with {errors} errors of their stated size, under {prior}."


def _statistic(model: Any) -> Iterator[str]:
    mass = f", with prior mass {model.prior_mass:.3g} on {model.pseudo_items}"
    yield f"The metric has the posterior of {_BOOTSTRAP}{mass * bool(model.prior_mass)}."
    yield Random.of("The test items, or any clusters of them,")


def _events(model: Any) -> Iterator[str]:
    is_poisson = record_name(type(model)) == "gamma-poisson model"
    family = "Poisson" if is_poisson else "negative binomial (NB1; Cameron and Trivedi 1986)"
    a, b = model.prior
    prior = "flat" if (a, b) == (1, 0) else f"Gamma({a:.6g}, {b:.6g})"
    yield f"Counts were modelled as {family}, with a {prior} prior on the rate."


def _votes(model: Any) -> Iterator[str]:
    ties = ", and a tie counted as half a win" * bool(model.ties)
    yield f"The shares of the votes have a Dirichlet posterior{ties}."
    yield Random.of("Votes")


def _ratings(model: Any) -> Iterator[str]:
    order = ", with an advantage for the model that is shown first" * bool(model.matches.position)
    yield f"Votes have a Bradley-Terry model on the Elo scale, with ties (Davidson 1970){order}."
    yield Random.of("Votes")


def _seeds(model: Any) -> Iterator[str]:
    study, runs = model.study, model.study.runs
    random = {"seed": ["seeds"], "fold": ["folds"], "both": ["seeds", "folds"]}[runs.level]
    parts = ["a mean for each configuration"]
    axes = ("seeds", runs.seed), ("folds", runs.fold)
    if shared := [name for name, axis in axes if name in random and axis.shared]:
        parts += [f"normal effects of the {name_list(shared)}"] * (len(runs.config.levels) > 1)
    if any(families.count for families in study.families.values()):
        parts.append("effects that families of configurations share")
    noise = "Student-t noise" if model.student else "normal noise"
    pooled = " with a partially pooled sd for each configuration" * (len(runs.config.levels) > 1)
    yield f"Scores were modelled as {name_list([*parts, noise + pooled])}."
    random += [f"values of {factor.name}" for factor in study.crossed]
    yield Random.of(f"The {name_list(random)}")
    if runs.level != "seed":
        yield _FOLDS
    if np.any(study.test_variance):
        yield "The binomial error of the test set was added."
    if study.published:
        yield f"Published means and sds stood for the runs of {len(study.published):,} of them."
    if study.earlier:
        yield f"The sd between seeds had a prior about {study.earlier[0]:.3g}."
    if model.informed:
        yield from model_sentences(model.informed)


def _suite(model: Any) -> Iterator[str]:
    yield (
        "Scores were aggregated over tasks by their interquartile mean (Agarwal and others 2021), "
        f"with the posterior of {_BOOTSTRAP} and Student's tails for few runs."
    )
    yield Random.of(f"Runs{', which the tasks share,' * model.data.is_shared}")
    if model.data.has_folds:
        yield _FOLDS


def _variance(model: Any) -> Iterator[str]:
    yield (
        "Scores were modelled as a mean, a normal effect for each source and normal noise, with a "
        "factor on each sd that allows for heavy tails."
    )
    yield Random.of("Each source's levels")


def _regression(model: Any) -> Iterator[str]:
    likelihood = model.likelihood
    noise = f"{'Student-t' if likelihood.heavy else 'normal'} noise"
    noise += " whose log sd is linear in the inputs" * bool(likelihood.varying)
    priors = "informative" if model.prior.is_given else "weak"
    yield f"A linear regression with {noise} was fitted under {priors} priors."
    if model.least_squares.excess is not None and not likelihood.heavy:
        yield "A sandwich posterior (Müller 2013) allows for uneven noise."
    yield Random.of("The rows")


def _formula(model: Any) -> Iterator[str]:
    formula = " ".join(model.rows.formula.split())
    yield f"The model was {formula}, {model.family.text}, with normal priors on the coefficients."
    priors = zip(model.sources, model.priors.sds, strict=False)
    if sds := [f"{prior} for {source}" for source, prior in priors]:
        yield f"Grouped effects were normal, and the priors of their sds were {name_list(sds, 20)}."
    groups = dict.fromkeys(f"levels of {one.name}" for one in model.design.groupings)
    yield Random.of(f"The {name_list(['rows', *groups], 20)}")


_WRITERS: dict[str, Callable[[Any], Iterator[str]]] = {
    "bayesian bootstrap": _statistic,
    "beta-binomial model": _shares,
    "davidson model": _ratings,
    "dirichlet means model": _means,
    "flexible regression model": _regression,
    "formula model": _formula,
    "gamma-poisson model": _events,
    "negative binomial model": _events,
    "normal regression model": _regression,
    "paired means model": _means,
    "paired outcomes model": _paired_outcomes,
    "published means model": _estimates,
    "published shares model": _shares,
    "seeds model": _seeds,
    "student means model": _estimates,
    "suite bootstrap": _suite,
    "variance model": _variance,
    "vote shares model": _votes,
}
_SIDE_RESULTS = (
    "beta-binomial model",
    "breakdown model",
    "dirichlet means model",
    "student means model",
    "submodel",
)
