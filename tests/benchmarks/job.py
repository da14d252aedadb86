"""What a job is made of.

Peers' environments import the modules of jobs, and imports are timed. So at their top these modules
import only NumPy, and every function imports what else it needs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

PUBLIC_DATA = Path(__file__).parents[3] / "shared" / "data"


@dataclass(frozen=True)
class Peer:
    """Another way to do a job."""

    name: str
    # A key of `peers.PACKAGES`, or None for the project's own environment.
    environment: str | None
    # From the input to an answer; or a command line, whose text `parse` makes into one. An answer
    # maps names to numbers. A function that returns one is called after the clock has stopped.
    run: Callable | str
    parse: Callable | None = None
    # The part of howsure's answer that it leaves out.
    lacks: str = ""
    # How far the answers may differ: in widths of an interval, and else relative to the largest.
    tolerance: float = 0.02
    # A slow peer with nothing to warm up gets one call, which without its imports is the later one.
    once: bool = False
    # The commit, where the peer is an earlier howsure. It is timed with an empty cache too.
    commit: str = ""


@dataclass(frozen=True)
class Target:
    """A bound on a figure, which `figure` takes from each size's timings by tool."""

    text: str
    figure: Callable
    bound: float
    at_most: bool = False
    unit: str = "×"


@dataclass(frozen=True)
class Job:
    """One use of a function, named "metric: AUC", or of a subcommand, named "howsure metric"."""

    name: str
    unit: str
    sizes: Sequence[tuple[int, ...]]
    # `make(rng, *size)` returns plain data, or writes files into the working folder.
    make: Callable
    # From the input to a Result or an answer; or the command's words, with the size for any {}.
    ours: Callable | str
    peers: Sequence[Peer] = ()
    # Turns plain data into the input, for every side, before the clock starts.
    prepare: Callable = lambda data: data
    # The quantity and label of the Result that peers must agree on.
    pick: tuple[str, str | None] | None = None
    # A job with targets keeps the sizes for which they were set.
    targets: Sequence[Target] = ()
    # What is known to limit its ratios.
    limit: str = ""
    once: bool = False
    public: bool = False

    @property
    def subject(self):
        return self.name.split(":")[0]

    @property
    def is_command(self):
        return isinstance(self.ours, str)

    @property
    def is_whole_process(self):
        """Where one side is a command, every side is timed from its process's start to its end."""
        return self.is_command or any(isinstance(peer.run, str) for peer in self.peers)

    def command(self, words, **changes):
        """The same from data.csv by a subcommand, against the peers as scripts that read it."""
        name = f"howsure {words.split()[0]}"
        settings = {"name": name, "ours": words, "make": as_csv(self.make), "prepare": read_csv}
        return replace(self, **settings | {"limit": START_UP} | changes)

    def target(self, case, size, *targets, **changes):
        """The same at one size, for which targets were set."""
        settings = {"name": f"{self.subject}: {case}", "sizes": [size], "targets": targets}
        return replace(self, **settings | changes)


RELEASE = "0.2.0"
START_UP = "Start-up."
POSTERIOR = "the posterior"
INTERVALS = "intervals"


def faster(peer, times, measure="later"):
    """`measure` is "first", "empty", "call" (the first without its imports) or "later"."""
    when = {"first": "new process", "call": "first call without imports", "later": "later call"}
    when["empty"] = "new process with empty caches"

    def figure(cases):
        ours, theirs = (cases[0][tool] for tool in ("howsure", peer))
        # What compiles nothing has no time of its own for an empty cache.
        return (getattr(theirs, measure) or theirs.first) / (getattr(ours, measure) or ours.first)

    return Target(f"against {peer}, {when[measure]}", figure, times)


def released(run):
    """The last release, as a peer. Its models differ, so its intervals need only be alike."""
    return Peer(RELEASE, None, run, tolerance=0.5, commit="f423d84")


def faster_than_released(times):
    return [faster(RELEASE, times, measure) for measure in ("empty", "first")]


def less_memory(share):
    def figure(cases):
        return cases[0]["howsure"].memory / cases[0][RELEASE].memory

    return Target(f"peak memory over that of {RELEASE}", figure, share, at_most=True)


def more_draws(peer, times):
    def figure(cases):
        ours, theirs = (cases[0][tool].ess / cases[0][tool].call for tool in ("howsure", peer))
        return ours / theirs

    return Target(f"effective draws a second against {peer}", figure, times)


def effective_draws(count):
    return Target("effective draws", lambda cases: cases[0]["howsure"].ess, count, unit="")


def memory(megabytes):
    return Target("peak memory", lambda cases: cases[-1]["howsure"].memory, megabytes, True, " MB")


def linear(growth):
    """For a job with two sizes, of which the second is `growth` times the first."""

    def figure(cases):
        return cases[1]["howsure"].call / cases[0]["howsure"].call / growth

    return Target("growth of the time over that of the input", figure, 1.5, at_most=True)


def sizes(*counts):
    return [(count,) for count in counts]


def labels(word, codes):
    return np.array([f"{word} {i}" for i in range(codes.max() + 1)], dtype=object)[codes]


def frame(columns):
    import pandas as pd

    return pd.DataFrame(columns, copy=False)


def as_csv(make):
    return lambda *arguments: frame(make(*arguments)).to_csv("data.csv", index=False)


def read_csv(_):
    import pandas as pd

    return pd.read_csv("data.csv")


def package():
    import howsure

    return howsure


def call(name, *arguments, **options):
    """Calls a public function on the input."""
    return lambda data: getattr(package(), name)(data, *arguments, **options)
