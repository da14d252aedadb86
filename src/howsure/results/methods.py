"""The paragraph for a paper, written from the model that was fitted and from what was reported."""

from collections.abc import Iterator
from importlib.metadata import version

from howsure.core.errors import InputError
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import method_name, name_list
from howsure.results.model_sentences import Random, model_sentences

_SOURCES = {
    "bonett-price": "Bonett and Price 2012",
    "clopper-pearson": "Clopper and Pearson 1934",
    "hc3-t": "MacKinnon and White 1985",
    "mover": "Zou and Donner 2008",
    "nadeau-bengio": "Nadeau and Bengio 2003",
    "newcombe": "Newcombe 1998",
    "prediction-powered": "Angelopoulos, Duchi and Zrnic 2023",
    "satterthwaite": "Satterthwaite 1946",
    "welch": "Welch 1947",
    "widened-bca": "Efron 1987; Hesterberg 2015",
    "wilson": "Wilson 1927",
}
_ENGINES = {
    "collapsed": "by importance sampling, with the effects integrated out",
    "exact": "directly",
    "gibbs": "by Gibbs sampling",
    "hamiltonian": "by Hamiltonian Monte Carlo within Gibbs sampling",
    "importance": "by Pareto-smoothed importance sampling (Vehtari and others 2024)",
    "interpolated": "by importance sampling of an interpolated marginal density",
    "metropolis": "by differential-evolution Metropolis chains (ter Braak 2006)",
    "nuts": "by the No-U-Turn sampler (Hoffman and Gelman 2014)",
}
_STEPS = {
    "difference": "The difference was taken draw by draw from the joint posterior.",
    "effects": "Effects are contrasts of the expected scores, averaged over the other factors.",
    "means": "Expected scores were computed on the outcome's own scale.",
}


def methods(result: Answer) -> str:
    """Every sentence is about something that this result did."""
    if result.is_migrated:
        raise InputError(
            "This result was fitted by howsure 0.2.0, whose models differed. Run the analysis "
            "again for a paragraph on it."
        )
    sentences = [f"Results were analysed with howsure {version('howsure')}."]
    for model in filter(None, dict.fromkeys([result.fitted.model, result.model])):
        sentences += model_sentences(model)
    if result.analysis == "compare" and result.model is None:
        sentences.append("The difference is that of two independent posteriors.")
    sentences += [_STEPS.get(result.analysis, ""), *_reported(result), _computed(result)]
    return " ".join(filter(None, dict.fromkeys(sentences)))


def interval_text(result: Answer) -> str:
    """Such as "95% highest-posterior-density credible intervals"."""
    return f"{level_text(result.level)} highest-posterior-density credible intervals"


def random_units(result: Answer) -> list[str]:
    """The sentences of `methods` that say what was treated as random."""
    model = result.fitted.model
    return [x for x in model_sentences(model) if isinstance(x, Random)] if model else []


def _reported(result: Answer) -> Iterator[str]:
    main, contrast, text = result.compared, result.contrast, f"We report {interval_text(result)}"
    if names := dict.fromkeys(one.method for one in main.recommended if one):
        cited = [
            f"the {method_name(x)} method" + f" ({_SOURCES.get(x)})" * (x in _SOURCES)
            for x in names
        ]
        text += f", and {level_text(result.level)} confidence intervals by {name_list(cited)}"
    yield f"{text}."
    has_ranks = any(one.is_rank for one in result.quantities) and len(main) > 2
    if has_ranks or (main.simultaneous and contrast):
        has_baseline = main.baseline is not None or bool(contrast and contrast.has_baseline)
        family = "all comparisons with the baseline" if has_baseline else "all pairs"
        yield f"Verdicts rest on credible intervals that hold for {family} at once."
    elif result.analysis == "effects" and main.simultaneous:
        yield "Verdicts rest on credible intervals that hold for all effects at once."
    if contrast and contrast.sequence:
        yield "The verdict rests on a confidence sequence, which allows for optional stopping."
    if contrast and contrast.rope:
        yield f"Differences of up to {contrast.rope:g} counted as practically equal."
    if result.has("slice"):
        yield "Verdicts on slices allow for their number."
    if counts := result.fitted.about.get("collapses"):
        yield f"Of the runs, {sum(count for count, _ in counts.values()):,} collapsed."
    if result.dropped:
        yield f"We left out {' and '.join(result.dropped)}, which did not finish."


def _computed(result: Answer) -> str:
    found = result.diagnostics
    if result.fitted.analysis == "summarize":
        return ""
    if found.ess is None:
        return "The main posterior was computed without Monte Carlo error."
    rhat = "" if found.rhat is None else f" and R-hat at most {found.rhat:.3f}"
    return (
        f"The posterior was sampled {_ENGINES[found.engine]}, with at least {found.ess:,.0f} "
        f"effective draws{rhat}."
    )
