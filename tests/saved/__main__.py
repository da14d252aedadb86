from dataclasses import replace

import numpy as np

from howsure.models.closed_forms.posterior import Draws
from saved import FOLDER, examples


def thinned(result):
    """The Result with 25 draws in each chain, which keeps its file small."""
    chains, draws = result.quantity().posterior.values.shape[:2]
    rows = (np.arange(chains)[:, None] * draws + np.arange(25)).ravel()
    quantities = [
        replace(q, posterior=Draws(q.posterior.values[:, :25]))
        if isinstance(q.posterior, Draws)
        else q
        for q in result.quantities
    ]
    if not isinstance(result.quantity().posterior, Draws) or not all(
        isinstance(q.posterior, Draws) for q in quantities
    ):
        return result
    latent = {name: v[rows] if len(v) == chains * draws else v for name, v in result.latent.items()}
    fit = replace(result.fit, source=thinned(result.parent)) if result.parent else result.fit
    return replace(result, fit=fit, quantities=quantities, latent=latent)


FOLDER.mkdir(exist_ok=True)
for name, make in examples().items():
    if not (path := FOLDER / f"{name}.nc").exists():
        thinned(make()).save(path)
