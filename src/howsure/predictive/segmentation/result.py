"""What `instances` returns."""

from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.core.checks import check_choice, check_number
from howsure.core.errors import InputError, counted
from howsure.core.types import Rng
from howsure.predictive.segmentation.shapes import Shapes
from howsure.results.document import Block, Printable, Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from howsure.results.result import Result

SCORES = ("spatial", "fractional", "hybrid")
# The least certain instances are listed, up to this many.
MOST_LISTED = 5


class Instances(Printable):
    """One segmentation, with a certainty for each instance.

    Attributes
    ----------
    labels : numpy.ndarray
        The consensus label image: 0 for background, and 1 for the most certain instance.
    approach : {"pixel", "radial"}
    members : int
    missed : int or None
        Given the truth, the number of true instances that none of these matches.

    Examples
    --------
    >>> import howsure as hs
    >>> found = hs.instances([[[1, 1, 0, 2]], [[7, 7, 0, 0]]])
    >>> len(found), found.labels
    (2, array([[1, 1, 0, 2]], dtype=int32))
    """

    def __init__(
        self, shapes: Shapes, approach: str, truth: np.ndarray | None, match_iou: float
    ) -> None:
        shapes = shapes.by_certainty()
        self.approach, self.members = approach, shapes.members
        self.labels, shown = shapes.consensus()
        self.missed: int | None = None
        self._match_iou = match_iou
        self._columns: dict[str, np.ndarray] = {
            "label": np.arange(1, len(shapes) + 1),
            **dict(zip("zyx"[-self.labels.ndim :], shapes.centroids().T, strict=True)),
            "pixels": shapes.sizes,
            "found_by": shapes.found,
            "spatial": shapes.spatial,
            "fractional": shapes.found / shapes.members,
            "hybrid": shapes.hybrid,
            "in_labels": shown,
        }
        if truth is not None:
            correct, best, true_count = shapes.match(truth, match_iou)
            self._columns |= {"truth_iou": best, "correct": correct}
            self.missed = true_count - int(correct.sum())

    def __len__(self) -> int:
        return len(self._columns["label"])

    def table(self) -> "pd.DataFrame":
        """A row for each instance, the most certain first.

        The columns are `label`, the centroid (`z`, `y`, `x`), `pixels`, `found_by`, `spatial`,
        `fractional`, `hybrid` and `in_labels`; given the truth, also `truth_iou` and `correct`.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.instances([[[1, 1, 0, 2]], [[7, 7, 0, 0]]]).table()[["label", "x", "hybrid"]]
           label    x  hybrid
        0      1  0.5     1.0
        1      2  3.0     0.5
        """
        import pandas as pd

        return pd.DataFrame(self._columns)

    def labels_above(self, certainty: float, *, score: str = "hybrid") -> np.ndarray:
        """`labels`, with only the instances whose score is at least `certainty`.

        Examples
        --------
        >>> import howsure as hs
        >>> hs.instances([[[1, 1, 0, 2]], [[7, 7, 0, 0]]]).labels_above(0.8)
        array([[1, 1, 0, 0]], dtype=int32)
        """
        if check_number("certainty", certainty, minimum=0) > 1:
            raise InputError(f"certainty={certainty!r} must lie between 0 and 1.")
        return self.labels * np.append(False, self._score(score) >= certainty)[self.labels]

    def calibration(
        self, score: str = "hybrid", *, bins: int = 10, level: float = 0.95, rng: Rng = 0
    ) -> "Result":
        """Whether instances of certainty c are correct with probability c. It needs `truth=`.

        Parameters
        ----------
        score : {"hybrid", "spatial", "fractional"}, default "hybrid"
        bins, level, rng
            As for `howsure.calibration`, whose Result this is.

        Examples
        --------
        >>> import howsure as hs
        >>> found = hs.instances([[[1, 1, 0, 2]], [[7, 7, 0, 0]]], truth=[[1, 1, 0, 0]])
        >>> found.calibration().confidence("ece").estimate
        0.25
        """
        from howsure.questions.calibration import calibration

        scores = self._score(score)
        if self.missed is None:
            raise InputError("Calibration needs the true labels. Give truth= to instances.")
        if not len(self):
            raise InputError("No instance was found, so there is no certainty to calibrate.")
        correct = self._columns["correct"]
        return calibration(correct=correct, confidence=scores, bins=bins, level=level, rng=rng)

    def plot(
        self, image: Any = None, *, score: str = "hybrid", z: int | None = None, ax: Any = None
    ) -> "Figure":
        """Draw the instances, coloured by certainty. Given the truth, a cross marks wrong ones.

        Parameters
        ----------
        image : array-like, optional
            The picture to draw them over: shaped like `labels`, with or without a last axis of RGB.
        score : {"hybrid", "spatial", "fractional"}, default "hybrid"
        z : int, optional
            In 3-D, the plane to show. By default, the one with the most foreground.
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Examples
        --------
        >>> import howsure as hs
        >>> figure = hs.instances([[[1, 1, 0, 2]], [[7, 7, 0, 0]]]).plot()
        >>> figure.axes[-1].get_ylabel()
        'hybrid certainty'
        """
        from howsure.predictive.segmentation.overlay import plot_overlay
        from howsure.results.plots.figures import drawn

        scores, correct = self._score(score), self._columns.get("correct")
        return drawn(ax, plot_overlay, self.labels, scores, f"{score} certainty", correct, image, z)

    def blocks(self) -> list[Block]:
        """Everything that is printed."""
        columns = self._columns
        majority = int((2 * columns["found_by"] >= self.members).sum())
        blocks: list[Block] = [
            f"{counted(len(self), 'instance')} from {self.members} members, by the "
            f"{self.approach} approach; {majority:,} found by at least half of them."
        ]
        if len(self):
            axes = "zyx"[-self.labels.ndim :]
            rows = [
                [
                    f"{i + 1}",
                    *(f"{columns[axis][i]:.0f}" for axis in axes),
                    *(f"{columns[score][i]:.2f}" for score in SCORES),
                ]
                for i in range(len(self))[: -MOST_LISTED - 1 : -1]
            ]
            rows.append(["median of all", *[""] * len(axes)])
            rows[-1] += [f"{np.median(columns[score]):.2f}" for score in SCORES]
            blocks.append(
                Table(["least certain", *axes, *SCORES], rows, "<" + ">" * (len(axes) + 3))
            )
        if self.missed is None:
            return [*blocks, "Certainty is agreement among members, who can all be wrong together."]
        correct = int(columns["correct"].sum())
        return [
            *blocks,
            f"Against the truth, at IoU {self._match_iou:g}: {correct:,} correct, "
            f"{len(self) - correct:,} wrong, and {counted(self.missed, 'true instance')} missed.",
        ]

    def _score(self, score: str) -> np.ndarray:
        return self._columns[check_choice("score", score, SCORES)]
