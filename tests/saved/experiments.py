from functools import partial

from awkward import answer

RESULTS = {
    name: partial(answer, name.replace(" ", "_")) for name in ("curve", "sweep", "scaling law")
}
