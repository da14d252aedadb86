"""One side of one job, or the making of its input, in a process of its own.

The working folder holds the input. The findings go to a file there after each step, so that they
outlast a time limit.
"""

import builtins
import json
import pickle
import resource
import signal
import sys
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks import jobs_of

FINDINGS = Path("findings.json")
# Later calls get other inputs of the same size, as far as these limits allow.
MOST_INPUTS, MOST_INPUT_BYTES = 8, 20e6
LATER_SECONDS, MOST_CALLS = 0.1, 200


def make(job, size):
    rng, total = np.random.default_rng(size), 0
    for i in range(MOST_INPUTS):
        data = job.make(rng, *size)
        with Path(f"{i}.input").open("wb") as file:
            pickle.dump(data, file, protocol=5)
            total += file.tell()
        if data is None or job.is_whole_process or job.once or total > MOST_INPUT_BYTES:
            break


def load(job, path):
    with path.open("rb") as file:
        return job.prepare(pickle.load(file))


def answer_of(rows, pick):
    """The first credible and confidence intervals of one quantity and label."""
    return {
        row["kind"]: [row["estimate"], row["lower"], row["upper"]]
        for row in reversed(rows)
        if (row["quantity"], _hashable(row["label"])) == pick
    }


def _hashable(label):
    """JSON has a list for a tuple."""
    return tuple(label) if isinstance(label, list) else label


def measure(job, peer, cap, cpu):
    clock = cpu_seconds if cpu else time.perf_counter
    function, found = (peer.run if peer else job.ours), {}

    def timed(data):
        limit(cap, cpu)
        start = clock()
        value = function(data)
        if hasattr(value, "rows"):
            repr(value)
        seconds = clock() - start
        limit(0, cpu)
        return value, seconds

    def record(**findings):
        found.update(findings)
        FINDINGS.write_text(json.dumps(found, default=lambda array: np.asarray(array).tolist()))

    first, *others = sorted(Path().glob("*.input"))
    data = load(job, first)
    with timing_imports(clock) as imports:
        value, seconds = timed(data)
    record(first=seconds, call=seconds - sum(imports), memory=peak_megabytes())
    if callable(value):
        value = value()
    record(
        answer=answer_of(value.rows(), job.pick) if job.pick and hasattr(value, "rows") else value
    )
    del value
    if job.is_whole_process or job.once or (peer and peer.once):
        return
    # The CPU clock is too coarse for short calls while a limit is set on it.
    later, cap = [], 0 if cpu else cap
    for path in cycle(others or [None]):
        later.append(timed(load(job, path) if path else data)[1])
        if sum(later) > LATER_SECONDS or len(later) == MOST_CALLS:
            break
    record(later=np.median(later))


def limit(seconds, cpu):
    """End this process after so long, even inside compiled code. 0 lifts the limit."""
    signal.setitimer(signal.ITIMER_PROF if cpu else signal.ITIMER_REAL, seconds)


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def peak_megabytes():
    return megabytes(resource.getrusage(resource.RUSAGE_SELF))


def megabytes(usage):
    return usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


@contextmanager
def timing_imports(clock):
    """The seconds of each outermost import statement in the block."""
    seconds, plain = [], builtins.__import__

    def timed(*arguments, **options):
        builtins.__import__, start = plain, clock()
        try:
            return plain(*arguments, **options)
        finally:
            builtins.__import__ = timed
            seconds.append(clock() - start)

    builtins.__import__ = timed
    yield seconds
    builtins.__import__ = plain


def main(area, name, size=None, tool=None, cap=0, cpu=False):
    job = jobs_of(area)[name]
    if tool is None:
        return make(job, size)
    return measure(job, {peer.name: peer for peer in job.peers}.get(tool), cap, cpu)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
