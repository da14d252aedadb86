"""Time every job, keep the figures in results.csv, and rewrite docs/performance.md's tables.

Exits with 1 if a job fails, a peer gives another answer, or a target is missed.
"""

import argparse
import compileall
import re
import sys
import time
import traceback
from pathlib import Path

import peers

from benchmarks import AREAS, jobs_of, page, timings
from benchmarks.job import PUBLIC_DATA
from benchmarks.runner import Runner


def parse():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", default=[""], metavar="PATTERN", help="of a job's name, or an area")
    add("--sizes", type=int, metavar="COUNT", help="only so many sizes, and no targets")
    add("--patience", type=float, default=6, metavar="SECONDS", help="for a call of a peer")
    add("--cpu", action="store_true", help="count CPU seconds, for a busy machine")
    add("--results", type=Path, metavar="FILE", help="write here, and leave the page as it is")
    add("--list", action="store_true", help="name the jobs")
    add("--stored", action="store_true", help="run nothing; print the stored figures")
    add("--page", action="store_true", help="only rewrite the page")
    return parser.parse_args()


def is_chosen(area, job, options):
    if options.page or (options.sizes and job.targets):
        return False
    return any(w == area if w in AREAS else re.search(w, job.name) for w in options.only)


def run(area, job, options, stored):
    """Print a job's rows, and return its timings and whether all is well."""
    start, runner = time.perf_counter(), Runner(area, job, options.patience, options.cpu)
    found = stored[job.name] if options.stored else runner.timings(job.sizes[: options.sizes])
    measured = timings.cases(found)
    print(f"{job.name} ({time.perf_counter() - start:.0f} s)")
    for row in [*page.job_rows(job, measured), *page.target_rows(job, measured)]:
        print("   ", " | ".join(row[1:]), flush=True)
    met = all(met for *_, met in page.judged(job, measured))
    return found, met and all(timing.agrees is not False for timing in found)


def main():
    options = parse()
    every = {name: (area, job) for area in AREAS for name, job in jobs_of(area).items()}
    chosen = [(area, job) for area, job in every.values() if is_chosen(area, job, options)]
    if options.list:
        return print(*(f"{area}\t{job.name}" for area, job in chosen), sep="\n")
    # An installed package has its bytecode, as the peers do.
    for folder in (peers.ROOT / "src", Path(__file__).parent):
        compileall.compile_dir(folder, quiet=1)
    path, troubles = options.results or timings.RESULTS, []
    found = timings.read(path)
    for area, job in chosen:
        if job.public and not PUBLIC_DATA.exists():
            print(f"{job.name}: skipped, as {PUBLIC_DATA} is absent")
            continue
        if options.stored and job.name not in found:
            continue
        try:
            found[job.name], well = run(area, job, options, found)
        except Exception:
            print(f"{job.name} failed: {traceback.format_exc()}", flush=True)
            found.pop(job.name, None)
            well = False
        troubles += [job.name] * (not well)
        timings.write(path, {name: found[name] for name in every if name in found})
    if not options.results:
        page.rewrite(timings.read(path))
    return f"Failed, disagreed or missed a target: {'; '.join(troubles)}" if troubles else None


if __name__ == "__main__":
    sys.exit(main())
