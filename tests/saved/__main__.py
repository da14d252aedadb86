import gzip
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from howsure.models.closed_forms.posterior import Draws
from saved import examples, folder

KEPT = 10


def thinned(result):
    """The Result with a few draws in each chain, which keeps its file small."""
    chains, draws = result.quantity().posterior.values.shape[:2]
    rows = (np.arange(chains)[:, None] * draws + np.arange(KEPT)).ravel()

    def few(posterior):
        values = posterior.values[:, :KEPT]
        return replace(posterior, values=values) if isinstance(posterior, Draws) else Draws(values)

    return replace(
        result,
        quantities=[replace(q, posterior=few(q.posterior)) for q in result.quantities],
        latent={name: values[rows] for name, values in result.latent.items()},
        origin=result.origin and replace(result.origin, source=thinned(result.origin.source)),
    )


# These keep their closed forms, so that the files hold every kind of posterior.
WHOLE = ("main-accuracy", "main-paired")

folder().mkdir(exist_ok=True)
for name, make in examples().items():
    if not (path := folder() / f"{name}.nc.gz").exists():
        with tempfile.TemporaryDirectory() as temporary:
            (make() if name in WHOLE else thinned(make())).save(f"{temporary}/result.nc")
            path.write_bytes(gzip.compress(Path(temporary, "result.nc").read_bytes(), mtime=0))
