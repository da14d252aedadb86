"""The tables of docs/performance.md."""

import re
from pathlib import Path

from benchmarks import AREAS, jobs_of
from benchmarks.timings import cases

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
GOAL = 2
# Seconds. Under these, no ratio matters; and the page lists the jobs where a side takes the last.
FAST_ENOUGH, NOTICED = {"first": 1.5, "later": 0.02}, 0.1
CALLS = {"first": "first", "later": "later"}


def rewrite(found):
    """Replace what stands between each pair of markers."""
    text = PAGE.read_text("utf-8")
    for name, body in sections(found).items():
        marked = f"(<!-- {name} -->\n).*?(<!-- end -->)"
        text = re.sub(marked, lambda m, body=body: f"{m[1]}\n{body}\n\n{m[2]}", text, flags=re.S)
    PAGE.write_text(text, "utf-8")


def sections(found):
    """The Markdown of the jobs where anyone waits, and of the shortfalls."""
    jobs = [job for area in AREAS for job in jobs_of(area).values() if job.name in found]
    every = [(job, cases(found[job.name])) for job in jobs]
    rows = [row for job, measured in every if (row := waiting_row(job, measured))]
    header = ["Job", "Input", "First call", "Later calls", "Fastest peer", "Its time over ours"]
    return {"jobs": table(header, rows), "shortfalls": shortfalls(every)}


def waiting_row(job, measured):
    """A function on its usual input beside its fastest full peer, if either is slow."""
    case = measured[min(1, len(measured) - 1)]
    ours, same = (
        case["howsure"],
        [case[x.name] for x in job.peers if not x.lacks and x.name in case],
    )
    if job.targets or job.is_command or not same:
        return None
    theirs = min(same, key=lambda one: one.later or one.first)
    if max(one.later or one.first for one in (ours, theirs)) < NOTICED:
        return None
    times = [duration(seconds) if seconds else "" for seconds in (ours.first, ours.later)]
    cell = ", ".join(bold_if_short(*one) for one in ratios(ours, theirs).values())
    return [title(job), f"{ours.size} {job.unit}", *times, theirs.tool, cell]


def bold_if_short(ratio, text):
    return f"**{text}**" if ratio < GOAL else text


def job_rows(job, measured):
    ours = [case["howsure"] for case in measured]
    inputs = f"{job.unit}: {', '.join(timing.size for timing in ours)}"
    yield [f"{title(job)}<br>{inputs}", "howsure", *map(own_cell, ours)]
    for peer in job.peers:
        cells = [peer_cell(case["howsure"], case.get(peer.name)) for case in measured]
        yield ["", named(peer), *cells]
    if not job.peers:
        yield ["", "no peer"]


def own_cell(timing):
    first = duration(timing.first) + (f" ({duration(timing.empty)})" if timing.empty else "")
    later = [duration(timing.later)] if timing.later else []
    return ", ".join([first, *later, f"{timing.memory:,.0f} MB"])


def peer_cell(ours, theirs):
    if theirs is None:
        return ""
    parts = [bold_if_short(*one) for one in ratios(ours, theirs).values()]
    parts += [f"{theirs.memory:,.0f} MB"] if theirs.memory else []
    return ", ".join(parts + ["**another answer**"] * (theirs.agrees is False))


def ratios(ours, theirs):
    """The peer's time over howsure's, as a number and as text, for each call that both made."""
    found = {}
    for call in CALLS:
        if getattr(ours, call) and getattr(theirs, call):
            ratio = getattr(theirs, call) / getattr(ours, call)
            found[call] = ratio, "over " * (theirs.stopped in (call, "first")) + f"{figure(ratio)}×"
    return found


def judged(job, measured):
    """Each target with its figure, and whether it is met."""
    for target in job.targets:
        value = target.figure(measured)
        yield target, value, value <= target.bound if target.at_most else value >= target.bound


def target_rows(job, measured):
    for i, (target, value, met) in enumerate(judged(job, measured)):
        text = figure(value) + target.unit
        yield [title(job) * (i == 0), target.text, bound(target), text if met else f"**{text}**"]


def shortfalls(every):
    """A line for each job that misses a target, or makes a user wait and is short of the goal."""
    rows = []
    for job, measured in every:
        lines = [
            f"{target.text}: {figure(value)}{target.unit} for {bound(target)}"
            for target, value, met in judged(job, measured)
            if not met
        ]
        for peer in job.peers:
            if not (job.targets or peer.lacks) and (short := short_ratios(measured, peer.name)):
                lines.append(f"{peer.name}: {short}")
        rows += [[title(job), "<br>".join(lines), job.limit or "Not profiled."]] * bool(lines)
    return table(["Job", "Short", "Cause"], rows) if rows else "None."


def short_ratios(measured, peer):
    """The ratios under the goal, size by size for each kind of call; empty if there are none."""
    parts = []
    for call, name in CALLS.items():
        found = [ratios(c["howsure"], c[peer]).get(call) if peer in c else None for c in measured]
        waits = [(getattr(c["howsure"], call) or 0) > FAST_ENOUGH[call] for c in measured]
        pairs = zip(found, waits, strict=True)
        short = [one[1] if one and slow and one[0] < GOAL else "–" for one, slow in pairs]
        if set(short) != {"–"}:
            parts.append(f"{name} {', '.join(short)}")
    return "; ".join(parts)


def named(peer):
    return peer.name + (f" (without {peer.lacks})" if peer.lacks else "")


def title(job):
    return f"`{job.subject}`{job.name.removeprefix(job.subject)}"


def bound(target):
    return f"{'≤' if target.at_most else '≥'} {target.bound:,g}{target.unit}"


def figure(value):
    """Two digits, cut and not rounded, so that a ratio under its goal never shows as the goal."""
    if value >= 10 or value == 0:
        return f"{int(value):,}"
    decimals = 1 - int(f"{value:e}".split("e")[1])
    return f"{int(value * 10**decimals) / 10**decimals:.{decimals}f}"


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 0.1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{figure(seconds * scale)} {unit}"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join([*row, *[''] * (len(header) - len(row))])} |" for row in lines)
