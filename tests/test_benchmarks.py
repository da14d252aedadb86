"""The benchmarks cover everything public, and judge and report what they measure."""

import inspect

import pytest
from benchmarks import AREAS, jobs_of, page, timings
from benchmarks.job import Job, Peer, faster
from benchmarks.runner import Runner, agree
from benchmarks.timings import Timing

import howsure as hs
from howsure.cli.commands import COMMANDS

SUBJECTS = {job.subject for area in AREAS for job in jobs_of(area).values() if not job.targets}


def functions(module, prefix=""):
    names = (name for name in module.__all__ if inspect.isfunction(getattr(module, name)))
    return {prefix + name for name in names}


def test_every_function_and_subcommand_has_a_job():
    public = functions(hs) | {f"howsure {name}" for name in COMMANDS}
    public |= functions(hs.frequentist, "frequentist.") | functions(hs.recalibrate, "recalibrate.")
    assert {subject for subject in SUBJECTS if not subject.startswith("nn.")} == public


def test_every_function_for_pytorch_has_a_job():
    pytest.importorskip("torch")
    from howsure import nn

    assert functions(nn, "nn.") <= SUBJECTS


def test_a_job_is_measured_in_a_new_process_and_kept(tmp_path):
    job = jobs_of("intervals")["frequentist.wilson"]
    (found,) = Runner(
        "intervals", job.target("alone", (40,), peers=[], name=job.name), 1, False
    ).timings([(40,)])
    assert found.first > found.call > 0
    assert found.later > 0
    assert found.empty is None
    timings.write(tmp_path / "results.csv", {job.name: [found]})
    (kept,) = timings.read(tmp_path / "results.csv")[job.name]
    assert (kept.size, kept.tool, kept.empty) == ("40", "howsure", None)
    assert kept.memory == pytest.approx(found.memory, rel=1e-3)


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        ({"credible": [5.1, 4, 6]}, True),
        ({"credible": [None, 4.1, 6]}, True),
        ({"credible": [5, 4, 6.3]}, False),
        ({"credible": [5, 4, 6], "n": 130}, False),
        ({"confidence": [5, 4, 6]}, False),
    ],
)
def test_answers_agree_only_where_they_share_close_parts(theirs, expected):
    assert agree({"credible": [5, 4, 6], "n": 100}, theirs, 0.1) is expected


def test_every_short_ratio_and_missed_target_is_listed():
    job = Job("mean", "values", [(5,)], None, None, [Peer("SciPy", None, None)], limit="Imports.")
    case = {
        "howsure": Timing("mean", "5", "howsure", first=2.0, later=0.1),
        "SciPy": Timing("mean", "5", "SciPy", first=3.999, later=0.4, stopped="later"),
    }
    assert page.peer_cell(*case.values()) == "**1.9×**, over 4.0×"
    text = page.shortfalls([(job, [case]), (job.target("five", (5,), faster("SciPy", 5)), [case])])
    assert "| `mean` | SciPy: first 1.9× | Imports. |" in text
    assert "| `mean`: five | against SciPy, later call: 4.0× for ≥ 5× | Imports. |" in text
