"""Where a plot is drawn: in a new figure, or in the place of the user's own axes."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howsure.core.errors import InputError


@dataclass
class _Place:
    """Stands in for a figure, so that legends and titles stay within the user's axes."""

    given: Axes
    axes: list[Axes] = field(default_factory=list)
    # An Axes has one legend, which the next replaces, so there are none to clear.
    legends: list[Any] = field(default_factory=list)

    def subplots(self, nrows: int = 1, ncols: int = 1, squeeze: bool = True, **grid: Any) -> Any:
        """The given axes are the first panel, and any others share its place."""
        first, panels = self.given, np.empty((nrows, ncols), object)
        panels[0, 0] = first
        if panels.size > 1:
            if (place := first.get_subplotspec()) is None:
                raise InputError("This plot has several panels, so ax= must be from plt.subplots.")
            share_x, share_y = grid.pop("sharex", False), grid.pop("sharey", False)
            cells = place.subgridspec(nrows, ncols, **grid)
            first.set_subplotspec(cells[0, 0])
            for row, column in list(np.ndindex(nrows, ncols))[1:]:
                along_y = panels[row, 0] if share_y == "row" else first if share_y else None
                panels[row, column] = first.figure.add_subplot(
                    cells[row, column], sharex=first if share_x else None, sharey=along_y
                )
            for (row, column), ax in np.ndenumerate(panels):
                ax.tick_params(
                    labelbottom=not share_x or row == nrows - 1, labelleft=not (share_y and column)
                )
        self.axes = panels.ravel().tolist()
        return panels.squeeze()[()] if squeeze else panels

    def legend(self, *entries: Any, handles: Any = None, **style: Any) -> None:
        given = entries if handles is None else (handles, [one.get_label() for one in handles])
        style |= {"loc": "best", "ncols": 1, "fontsize": "x-small"}
        self.given.legend(*given, **style)

    def suptitle(self, text: str, **style: Any) -> None:
        self.given.set_title(f"{text}\n{self.given.get_title()}".strip(), size="small")

    def supxlabel(self, text: str, **style: Any) -> None:
        self.given.set_xlabel(f"{self.given.get_xlabel()}\n{text}".strip(), size="small")

    def supylabel(self, text: str, **style: Any) -> None:
        self.given.set_ylabel(text, **style)

    def colorbar(self, image: Any, ax: Any = None, **style: Any) -> Any:
        return self.given.figure.colorbar(image, ax=ax or self.given, **style)


_PLACE: ContextVar[_Place | None] = ContextVar("place", default=None)


def drawn(ax: Any, draw: Callable[..., Figure], *arguments: Any, **options: Any) -> Figure:
    """The figure that `draw` makes, or if there are axes, theirs with the plot in them."""
    if ax is None:
        return draw(*arguments, **options)
    if not isinstance(ax, Axes):
        raise InputError(f"ax= must be one Matplotlib Axes, not a {type(ax).__name__}.")
    token = _PLACE.set(_Place(ax))
    try:
        draw(*arguments, **options)
    finally:
        _PLACE.reset(token)
    return ax.figure.figure


def new_figure(height: float, width: float = 6.4, **grid: Any) -> tuple[Figure, Any]:
    """A figure and its axes in howsure's style; `grid` goes to `plt.subplots`."""
    figure: Any = _PLACE.get()
    if figure is None:
        figure, axes = plt.subplots(figsize=(width, height), layout="constrained", **grid)
    else:
        axes = figure.subplots(**grid)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def figure_of(ax: Axes) -> Any:
    """What `new_figure` gave with these axes."""
    return _PLACE.get() or ax.figure
