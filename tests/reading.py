"""Reading a table as the analyses do, and following the call that a refusal ends with."""

import json
import math
import shlex

import pytest

import howsure as hs
from howsure.cli import main
from howsure.data.frames import load
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.roles import LABELS


def as_frame(data, wanted=()):
    """The cells as they came, with what the format had to say as `attrs`."""
    source = load(data, wanted)
    source.frame.attrs = source.about
    return source.frame


def read_scores(data, score, roles=None, **options):
    """The observations, with no roles but those that are named."""
    roles = dict.fromkeys(LABELS, False) | (roles or {})
    return observe(data, Question("item", LABELS), roles, score=score, **options)


def followed(source, match="", **variables):
    """Run Python source that must be refused, and then the call that the refusal ends with."""
    variables["hs"] = hs
    with pytest.raises(hs.InputError, match=match or None) as refusal:
        eval(source, variables)
    *_, lead, call = str(refusal.value).splitlines()
    assert lead.endswith("works:")
    return eval(call, variables)


def followed_command(capsys, words, match="", n=None):
    """The same for a command. Returns the suggested one's words, status and output."""
    assert main(list(map(str, words))) == 2
    *problems, lead, command = capsys.readouterr().err.splitlines()
    assert match in "\n".join(problems)
    assert lead.endswith("works:")
    program, *suggested = (str(n) if word == "N" else word for word in shlex.split(command))
    assert program == "howsure"
    status = main(suggested)
    out, err = capsys.readouterr()
    assert status in (0, 1), err
    return suggested, status, out


def write_results(folder, model, tasks, sizes=None):
    """A results file of the harness. `tasks` has each one's (metric, right answers, items)."""
    results, counts = {}, {}
    for task, (metric, right, n) in tasks.items():
        se = math.sqrt(right / n * (1 - right / n) / (n - 1))
        results[task] = {f"{metric},none": right / n, f"{metric}_stderr,none": se}
        counts[task] = {"original": (sizes or {}).get(task, n), "effective": n}
    content = {"model_name": model, "results": results, "n-samples": counts, "versions": {}}
    (path := folder / model / "results_2026-01-01T00-00-00.json").parent.mkdir()
    path.write_text(json.dumps(content))
    return path.parent
