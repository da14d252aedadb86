"""Reading tables, logs and saved results, and the report."""

import gzip
import hashlib
import json
import resource
import zipfile
from pathlib import Path

import numpy as np

from benchmarks.job import (
    POSTERIOR,
    Job,
    Peer,
    Target,
    as_csv,
    faster,
    labels,
    memory,
    package,
    sizes,
)
from benchmarks.jobs.rankings import answers
from benchmarks.jobs.scores import errorbars_interval

STAMP = "2026-01-01T00-00-00.000000"


def write_run(rng, name, hardness, skill):
    """lm-evaluation-harness's files for five-shot multiple choice, with a row of items a task."""
    words = ["".join(rng.choice(list("etaoinshr"), n)) for n in rng.integers(1, 8, 999)]
    texts = []
    for _ in range(200):
        prompt = " ".join(rng.choice([*words, *["\n"] * 40], 160))
        replies = [[str(-x), "False"] for x in rng.random(4)]
        shared = {
            "doc": {"question": prompt[-120:], "choices": words[:4], "answer": 1},
            "target": "1",
            "arguments": {
                f"gen_args_{k}": {"arg_0": prompt, "arg_1": f" {letter}"}
                for k, letter in enumerate("ABCD")
            },
            "resps": [[reply] for reply in replies],
            "filtered_resps": replies,
            "filter": "none",
            "metrics": ["acc"],
        }
        texts.append(json.dumps(shared)[1:-1])
    (folder := Path(name)).mkdir()
    results = {"results": {}, "versions": {}, "n-samples": {}, "model_name": name}
    for number, hard in enumerate(hardness):
        task = f"task{number}"
        # Related models mostly find the same items hard.
        right = np.where(rng.random(len(hard)) < 0.15, rng.random(len(hard)), hard) < skill
        with (folder / f"samples_{task}_{STAMP}.jsonl").open("w") as file:
            for i, score in enumerate(right):
                digest = hashlib.sha256(f"{task} {i}".encode()).hexdigest()
                hashes = ", ".join(f'"{of}_hash": "{digest}"' for of in ("doc", "prompt", "target"))
                file.write(
                    f'{{"doc_id": {i}, {texts[i % 200]}, {hashes}, "acc": {float(score)}}}\n'
                )
        results["results"][task] = {"acc,none": right.mean()}
        results["n-samples"][task] = {"effective": len(right)}
    (folder / f"results_{STAMP}.json").write_text(json.dumps(results))


def one_run(rng, tasks, items):
    write_run(rng, "new", rng.random((tasks, items)), 0.66)


def two_runs(rng, tasks, items):
    hardness = rng.random((tasks, items))
    for name, skill in (("new", 0.66), ("old", 0.64)):
        write_run(rng, name, hardness, skill)


def hostile_files(*_):
    for name in ("csv.gz", "json.gz"):
        Path(f"hostile 10 GB.{name}").write_bytes(gzip.compress(b" " * 10**7) * 1000)
    with (
        zipfile.ZipFile("hostile 1 GB.eval", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("header.json", "w") as member,
    ):
        for _ in range(100):
            member.write(b" " * 10**7)
    Path("hostile 1 GB.xlsx").symlink_to("hostile 1 GB.eval")
    Path("hostile nesting.json").write_text("[" * 10**6 + "]" * 10**6)


def refuse_all(_):
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    for path in Path().glob("hostile*"):
        try:
            package().read(path)
        except package().InputError as error:
            assert "limit" in str(error), error
        else:
            raise AssertionError(f"{path} was read.")


def results_table(rng, rows):
    names = {"model": labels("model", rng.integers(12, size=rows)), "seed": np.arange(rows) % 10}
    return names | {"loss": rng.gamma(2, size=rows), "score": rng.random(rows).round(4)}


def read_by_howsure(path):
    return lambda _: {"mean": package().read(path)["score"].mean()}


def csv_by_pandas(_):
    import pandas as pd

    return {"mean": pd.read_csv("data.csv", engine="pyarrow")["score"].mean()}


def logs_by_pandas(_):
    import pandas as pd

    rows = []
    for path in Path("new").glob("samples*"):
        with path.open() as file:
            rows += [(row["doc_id"], row["doc_hash"], row["acc"]) for row in map(json.loads, file)]
    return {"mean": pd.DataFrame(rows, columns=["item", "hash", "score"])["score"].mean()}


def saved(rng, models):
    package().leaderboard(answers(rng, models, 200)).save("result.nc")


def load_by_howsure(_):
    result = package().load("result.nc")
    return lambda: {"mean": result.draws("score", "model 0").mean()}


def load_by_xarray(_):
    import xarray as xr

    tree = xr.load_datatree("result.nc", engine="h5netcdf")
    return lambda: {"mean": float(tree["posterior"]["score"].sel(model="model 0").mean())}


def table_by_howsure(_):
    package().table([package().load("result.nc")]).to_latex()


def report_by_howsure(_):
    package().report("data.csv", output="report.html")


CHECKS = "checks of the layout and cells"
COMPARE = Job(
    "howsure compare",
    "tasks × items",
    [(1, 600), (30, 300), (30, 3000)],
    two_runs,
    "compare new old",
    [
        Peer(
            "errorbars",
            "errorbars",
            "errorbars compare new old --json",
            errorbars_interval("mean_diff"),
            POSTERIOR,
            0.1,
        )
    ],
    pick=("difference", None),
    limit="Importing pandas and `scipy.special` takes three fifths of the time, and decoding the "
    "logs a sixth. Reading them in another thread or process saves under a tenth.",
)
REPORT = Job(
    "report",
    "models × items",
    [(2, 100), (6, 1500), (6, 15_000)],
    as_csv(answers),
    report_by_howsure,
)

JOBS = [
    Job(
        "read: CSV",
        "rows",
        sizes(200, 40_000, 400_000),
        as_csv(results_table),
        read_by_howsure("data.csv"),
        [Peer("pandas", "pandas", csv_by_pandas, lacks=CHECKS)],
    ),
    Job(
        "read: lm-evaluation-harness",
        "tasks × items",
        COMPARE.sizes,
        one_run,
        read_by_howsure("new"),
        [Peer("json and pandas", "pandas", logs_by_pandas, lacks="checks against the results")],
    ),
    COMPARE,
    COMPARE.target("two logs of 14,000 items", (1, 14_000), faster("errorbars", 2, "first")),
    Job(
        "read: a 2 GB log",
        "tasks × items",
        [(1, 480_000)],
        one_run,
        read_by_howsure("new"),
        targets=[memory(500)],
        once=True,
    ),
    Job(
        "read: refusing archives of 1 to 10 GB, and JSON a million levels deep",
        "files",
        sizes(5),
        hostile_files,
        refuse_all,
        targets=[
            Target(
                "time for all five, under a cap of 1 GB",
                lambda cases: cases[0]["howsure"].first,
                5,
                True,
                " s",
            )
        ],
        once=True,
    ),
    Job(
        "load",
        "models",
        sizes(3, 20, 200),
        saved,
        load_by_howsure,
        [Peer("xarray", None, load_by_xarray, lacks="the Result")],
    ),
    Job("table", "models", sizes(3, 20), saved, table_by_howsure),
    Job("howsure table", "models", sizes(20), saved, "table result.nc --format latex"),
    REPORT,
    REPORT.command("report data.csv", make=REPORT.make),
]
