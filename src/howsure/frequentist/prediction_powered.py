"""The regression estimator of the score that people would give, from sums over items.

It is the mean over all items of the line that predicts a human label from the judges' scores. With
one judge that is PPI++ (Angelopoulos, Duchi and Zrnic 2023). Everything here is a function of
weighted sums, so that the jackknife and the Bayesian bootstrap differ only in their weights.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from howsure.core.scale import share_on_bounds
from howsure.core.types import Bounds, Floats, Integers
from howsure.data.judgements import Judgements

# More kinds of labelled unit than this, or of unlabelled ones, are merged at random into so many.
_MOST_GROUPS = 600
# It settles the slope of a judge that is constant among the labelled items, at zero.
_RIDGE = 1e-8
# The sums of a row, in order. The regression's follow: z over all items, then z (z, y) over the
# labelled ones, where z is 1 and the standardised judges, and y the mean label.
_JUDGE, _WITH_JUDGE, _WITH_PEOPLE, _REGRESSION = slice(0, 2), slice(2, 8), slice(8, 14), 14
# Pseudo-items at each bound, beside the judge's low scores and again beside its high ones: so many,
# and so many more times that side's share of the items. Set by the audit's outcomes of 8%.
_LEAST_MASS, _MASS_BY_SHARE = 0.3, 0.6
# Of each way for two raters to agree or differ at the bounds.
_AGREEMENT_MASS = 0.5


@dataclass(frozen=True, eq=False)
class JudgedSums:
    """Make it with `of`.

    Attributes
    ----------
    sums, copies, is_labelled : array
        The sums of one unit of each kind, as (kind, model, sum); their number; whether labelled.
    pseudo, masses : array
        The sums of each model's pseudo-items, as (model, pseudo-item, sum), and their prior masses.
        The first four are the regression's.
    on_bounds : array
        How far each model's labels lie on the bounds, from 0 to 1.
    """

    sums: Floats
    copies: Floats
    is_labelled: np.ndarray
    pseudo: Floats
    masses: Floats
    on_bounds: Floats
    judges: int

    @classmethod
    def of(cls, data: Judgements, order: Integers) -> Self:
        """For the models in this order of their codes."""
        parts = [_of_model(data, np.flatnonzero(data.model.codes == code)) for code in order]
        rows, values, pseudo, masses, on_bounds = zip(*parts, strict=True)
        units, rng = data.unit.max() + 1, np.random.default_rng(0)
        # Units with equal sums have equal marks, and hardly any others do.
        marks = sum(
            np.bincount(data.unit[own], x @ (rng.uniform(1, 2, x.shape[1]) / _size(x)), units)
            for own, x in zip(rows, values, strict=True)
        )
        has_label = np.bincount(data.unit, data.is_labelled, units) > 0
        group, copies = np.empty(units, np.intp), np.empty(0)
        for chosen in (has_label, ~has_label):
            codes, counts = _grouped(np.round(marks, 9)[chosen], rng)
            group[chosen], copies = len(copies) + codes, np.r_[copies, counts]
        sums = np.zeros((len(copies), len(order), values[0].shape[1]))
        for model, (own, x) in enumerate(zip(rows, values, strict=True)):
            np.add.at(sums[:, model], group[data.unit[own]], x)
        return cls(
            sums / copies[:, None, None],
            copies,
            np.bincount(group, has_label) > 0,
            np.array(pseudo),
            np.array(masses),
            np.array(on_bounds),
            data.judges.shape[1],
        )

    def of_models(self, order: Integers) -> Self:
        """The same, with the models in another order."""
        own = {name: getattr(self, name)[order] for name in ("pseudo", "masses", "on_bounds")}
        return replace(self, sums=self.sums[:, order], **own)

    @property
    def totals(self) -> Floats:
        """Over all the items, as (model, sum)."""
        return np.tensordot(self.copies, self.sums, 1)

    def score(self, totals: Floats) -> Floats:
        """The line's mean over all items. The last axis has the sums."""
        size, (items, labelled) = self.judges + 1, self._regression(totals)
        ridge = _RIDGE * labelled[..., :1, :1] * np.diag(np.arange(size) > 0)
        line = np.linalg.solve(labelled[..., :size] + ridge, labelled[..., size:])[..., 0]
        return (line * items).sum(axis=-1) / items[..., 0]

    def labels_alone(self, totals: Floats) -> Floats:
        """The mean of the human labels."""
        labelled = self._regression(totals)[1]
        return labelled[..., 0, -1] / labelled[..., 0, 0]

    def judge_score(self, totals: Floats) -> Floats:
        """The mean of the judges' scores."""
        return totals[..., 1] / totals[..., 0]

    def agreement(self, totals: Floats, of_people: bool) -> tuple[Floats, Floats]:
        """Cohen's kappa with quadratic weights, and Krippendorff's alpha for interval data."""
        sums = totals[..., _WITH_PEOPLE if of_people else _WITH_JUDGE]
        count = np.maximum(sums[..., 0], 1e-300)
        x, y, squares, products, ratings = np.moveaxis(sums[..., 1:], -1, 0) / count
        disagreement, ratings = squares - 2 * products, np.maximum(ratings * count, 2)
        by_own_habits = squares - 2 * x * y
        by_shared_habits = (squares - (x + y) ** 2 / 2) * ratings / (ratings - 1)
        kappa, alpha = (
            1 - np.divide(disagreement, chance, out=np.ones_like(x), where=chance > 1e-12 * squares)
            for chance in (by_own_habits, by_shared_habits)
        )
        return kappa.clip(-1, 1), alpha.clip(-1, 1)

    def padded_jackknife(self) -> tuple[Floats, Floats, Floats]:
        """The scores with four more labels at the bounds, after Agresti and Coull (1998).

        Also their covariance, and the part of that which is from the unlabelled items.
        """
        padding = self.pseudo[:, :4] * self.on_bounds[:, None, None]
        totals = self.totals + padding.sum(axis=1)
        centres = self.score(totals)
        changes = self.score(totals - self.sums) - centres
        own = self.score(totals - padding.transpose(1, 0, 2)) - centres
        weighted = changes * self.copies[:, None]
        units = self.copies[self.is_labelled].sum()
        of_labels = (weighted.T * self.is_labelled) @ changes + np.diag((own**2).sum(axis=0))
        of_others = (weighted.T * ~self.is_labelled) @ changes
        return centres, of_labels * (units - 1) / units + of_others, of_others

    def _regression(self, totals: Floats) -> tuple[Floats, Floats]:
        size = self.judges + 1
        items, labelled = np.split(totals[..., _REGRESSION:], [size], axis=-1)
        return items, labelled.reshape(*labelled.shape[:-1], size, size + 1)


def _of_model(data: Judgements, rows: Integers) -> tuple[Integers, Floats, Floats, Floats, float]:
    """One model's rows and their sums, its pseudo-items' sums and masses, and its `on_bounds`."""
    judges, raters, bounds = data.judges[rows], data.raters[rows], data.scale.bounds
    is_rated, judge = ~np.isnan(raters), judges.mean(axis=1)
    count, labels = is_rated.sum(axis=1), np.nan_to_num(raters)
    sds = np.where(np.ptp(judges, axis=0) > 0, judges.std(axis=0), np.inf)
    z = np.c_[np.ones(len(rows)), (judges - judges.mean(axis=0)) / sds]

    sums = np.zeros((len(rows), _REGRESSION + z.shape[1] * (z.shape[1] + 2)))
    sums[:, _JUDGE] = np.c_[z[:, 0], judge]
    for a in range(raters.shape[1]):
        share = is_rated[:, a] / np.maximum(count, 1)
        sums[:, _WITH_JUDGE] += _paired(judge, labels[:, a]) * share[:, None]
    for a, b in combinations(range(raters.shape[1]), 2):
        # Krippendorff weights each of an item's pairs by 1 / (its ratings - 1).
        share = (is_rated[:, a] & is_rated[:, b]) / np.maximum(count - 1, 1)
        sums[:, _WITH_PEOPLE] += _paired(labels[:, a], labels[:, b]) * share[:, None]
    mean_label = labels.sum(axis=1) / np.maximum(count, 1)
    sums[:, _REGRESSION:] = np.c_[z, _products(z, mean_label) * (count > 0)[:, None]]

    on_bounds = float(share_on_bounds(raters[is_rated], bounds))
    pseudo, masses = _pseudo_items(z, judge, bounds if on_bounds else (0, 0), sums.shape[1])
    masses[4:6] *= share_on_bounds(judge.clip(*bounds), bounds)
    return rows, sums * data.weights[rows, None], pseudo, masses * on_bounds, on_bounds


def _pseudo_items(z: Floats, judge: Floats, bounds: Bounds, width: int) -> tuple[Floats, Floats]:
    """Four for the regression, two for the judge's score, and four for each kind of agreement."""
    pseudo, is_high = np.zeros((14, width)), judge > judge.mean()
    sides = [z[side if side.any() else ~side].mean(axis=0) for side in (~is_high, is_high)]
    first, second = np.repeat(bounds, 2), np.tile(bounds, 2)
    pseudo[:4, _REGRESSION + z.shape[1] :] = _products(np.repeat(sides, 2, axis=0), second)
    pseudo[4:6, _JUDGE] = np.c_[[1, 1], bounds]
    pseudo[6:10, _WITH_JUDGE] = pseudo[10:, _WITH_PEOPLE] = _paired(first, second)
    shares = np.repeat([1 - is_high.mean(), is_high.mean()], 2)
    return pseudo, np.r_[_LEAST_MASS + _MASS_BY_SHARE * shares, 1, 1, [_AGREEMENT_MASS] * 8]


def _paired(x: Floats, y: Floats) -> Floats:
    """The last counts the ratings."""
    return np.c_[np.ones(len(x)), x, y, x**2 + y**2, x * y, np.full(len(x), 2)]


def _products(z: Floats, y: Floats) -> Floats:
    return (z[:, :, None] * np.c_[z, y][:, None]).reshape(len(z), -1)


def _size(sums: Floats) -> Floats:
    return np.abs(sums).max(axis=0) + 1e-300


def _grouped(marks: Floats, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Each unit's group, and how many separate units each group stands for."""
    _, kinds, copies = np.unique(marks, return_inverse=True, return_counts=True)
    if len(copies) <= _MOST_GROUPS:
        return kinds, copies.astype(float)
    places = np.argsort(np.argsort(marks))
    return rng.permutation(len(marks))[places] % _MOST_GROUPS, np.ones(_MOST_GROUPS)
