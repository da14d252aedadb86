"""Names for the types that recur in signatures."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.intp]
type Label = Hashable
type Bounds = tuple[float, float]
type Rng = int | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None
type Better = Literal["higher", "lower"]
type Missing = Literal["raise", "drop"]
type Weight = Literal["item", "cluster"]
type Engine = Literal["auto", "exact", "importance", "nuts"]

# A vote's outcome, for the model that was shown first.
WIN, LOSS, TIE = range(3)

UNBOUNDED: Bounds = (-np.inf, np.inf)
UNIT: Bounds = (0.0, 1.0)
POSITIVE: Bounds = (0.0, np.inf)

# The metadata of a field that `save` leaves out, such as raw rows. It loads as None.
UNSAVED = {"saved": False}
