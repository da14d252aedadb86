"""Make the files in this folder again, by running each tool offline on a toy task.

    python make_logs.py lm_eval             # needs lm-eval; these are from 0.4.13
    python make_logs.py lm_eval_settings
    python make_logs.py lm_eval_images      # needs Pillow too
    python make_logs.py inspect             # needs inspect-ai; these are from 0.3.299
    python make_logs.py inspect_settings    # needs Pillow too
    python make_logs.py mlflow              # needs mlflow; this is from 3.19.0

Only details of the machine, and Inspect's transcripts, are removed from what the tools write.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import chdir
from io import BytesIO
from pathlib import Path

HERE = Path(__file__).resolve().parent
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}


def metrics(*names):
    return [{"metric": name} for name in names]


def write_task(name, docs, settings):
    Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, docs)))
    source = {"dataset_path": "json", "dataset_kwargs": {"data_files": f"{name}.jsonl"}}
    config = {"task": name, **source, "test_split": "train", "doc_to_text": "q", **settings}
    Path(f"tasks/{name}.yaml").write_text(json.dumps(config))


def run_harness(options, output, program=("-m", "lm_eval")):
    options += f" --include_path tasks --log_samples --output_path {output}"
    subprocess.run([sys.executable, *program, "run", *options.split()], check=True)


def copy_harness_output(output, target):
    for path in Path(output).rglob("results_*.json"):
        results = json.loads(path.read_text().replace(f"{Path.cwd()}/", ""))
        del results["pretty_env_info"]
        path.write_text(json.dumps(results) + "\n")
    shutil.copytree(output, target)


def make_lm_eval(target):
    choice = {
        "output_type": "multiple_choice",
        "doc_to_choice": ["even", "odd"],
        "doc_to_target": "odd",
        "metric_list": metrics("acc", "acc_norm"),
    }
    patterns = {"word": r"(\w+)", "letter": r"(\w)"}
    tasks = {
        "small": (range(6), choice | {"metric_list": metrics("acc", "acc_norm", "brier_score")}),
        "large": (range(100, 104), choice),
        # The dummy model always answers "lol".
        "echo": (
            range(5),
            {
                "output_type": "generate_until",
                "doc_to_target": "word",
                "generation_kwargs": {"until": ["."]},
                "metric_list": metrics("exact_match"),
                "filter_list": [
                    {
                        "name": name,
                        "filter": [
                            {"function": "regex", "regex_pattern": pattern},
                            {"function": "take_first"},
                        ],
                    }
                    for name, pattern in patterns.items()
                ],
            },
        ),
        "cloze": (
            range(3),
            {
                "output_type": "loglikelihood",
                "doc_to_target": "word",
                "metric_list": metrics("perplexity"),
            },
        ),
        "text": (
            range(2),
            {
                "output_type": "loglikelihood_rolling",
                "doc_to_text": "",
                "doc_to_target": "word",
                "metric_list": metrics("word_perplexity"),
            },
        ),
    }
    Path("tasks").mkdir()
    for name, (numbers, settings) in tasks.items():
        words = ["lol", "l", "lol", "no", "lol"]
        docs = ({"q": f"{n}?", "odd": n % 2, "word": words[n % 5]} for n in numbers)
        write_task(name, docs, settings)
    overall = [{"metric": "acc", "weight_by_size": True}]
    group = {"group": "parity", "task": ["small", "large"], "aggregate_metric_list": overall}
    Path("tasks/parity.yaml").write_text(json.dumps(group))

    runs = [("alpha", 1, "parity,echo,cloze,text"), ("beta", 2, "parity"), ("beta", 5, "parity")]
    for model, seed, chosen in runs:
        options = (
            f"--model dummy --model_args model=toy/{model} --tasks {chosen} --seed {seed},0,None,0"
        )
        run_harness(options, "out")
    copy_harness_output("out", target)


def make_lm_eval_settings(target):
    """A folder for each setting of a run that changes what its scores mean."""
    choice = {
        "output_type": "multiple_choice",
        "doc_to_choice": ["even", "odd"],
        "doc_to_target": "odd",
        "fewshot_split": "train",
        "metric_list": metrics("acc"),
    }
    Path("tasks").mkdir()
    for name, size in {"two": 2, "five": 5, "nine": 9}.items():
        docs = (
            {
                "q": f"{n}?",
                "odd": n % 2,
                "Topic": "low" if n < 3 else "high",
                "source": {"year": 2020 + n % 2},
                "tags": ["number"],
                "passage": f"Passage {n // 3}." + " And so on." * (10 if n > 5 else 0),
            }
            for n in range(size)
        )
        write_task(name, docs, choice)
    listed = metrics("brier_score", "acc_norm", "acc")
    docs = ({"q": f"{n}?", "odd": n % 2} for n in range(3))
    write_task("ordered", docs, choice | {"metric_list": listed})
    groups = {"inner": (["two", "five"], True), "outer": (["inner", "nine"], False)}
    for name, (members, by_size) in groups.items():
        overall = [{"metric": "acc", "weight_by_size": by_size}]
        group = {"group": name, "task": members, "aggregate_metric_list": overall}
        Path(f"tasks/{name}.yaml").write_text(json.dumps(group))

    runs = [
        ("unweighted", "", "--tasks outer,ordered"),
        ("limited", "", "--tasks two,nine --limit 4"),
        ("zero_shot", "", "--tasks five --num_fewshot 0"),
        ("two_shot", "", "--tasks five --num_fewshot 2"),
        ("revisions", ",revision=main", "--tasks five"),
        ("revisions", ",revision=step1000", "--tasks five"),
        ("revisions", ",revision=step2000", "--tasks five"),
    ]
    for seed, (folder, arguments, options) in enumerate(runs, 1):
        model = f"--model dummy --model_args model=toy/alpha{arguments} --seed {seed},0,None,0"
        run_harness(f"{model} {options}", f"out/{folder}")
    copy_harness_output("out", target)


def make_lm_eval_images(target):
    """Two runs on the same pictures, and one on others."""
    from PIL import Image

    seeing_dummy = (
        "from lm_eval.models.dummy import DummyLM; DummyLM.MULTIMODAL = True;"
        "from lm_eval.__main__ import cli_evaluate; cli_evaluate()"
    )
    config = {
        "task": "pictures",
        "dataset_path": "imagefolder",
        "test_split": "train",
        "output_type": "generate_until",
        "doc_to_image": ["image"],
        "doc_to_text": "What is <image>?",
        "doc_to_target": "word",
        "metric_list": metrics("exact_match"),
    }
    Path("tasks").mkdir()
    for name, colour in {"red": "red", "red_again": "red", "blue": "blue"}.items():
        Path(name).mkdir()
        docs = [{"file_name": f"{n}.png", "word": word} for n, word in enumerate(["lol", "no"])]
        for width, doc in enumerate(docs, 1):
            Image.new("RGB", (width, 1), colour).save(Path(name, doc["file_name"]))
        Path(name, "metadata.jsonl").write_text("\n".join(map(json.dumps, docs)))
        source = {"dataset_kwargs": {"data_dir": name}}
        Path("tasks/pictures.yaml").write_text(json.dumps(config | source))
        options = f"--model dummy --model_args model={name} --tasks pictures"
        run_harness(options, "out", program=("-c", seeing_dummy))
    copy_harness_output("out", target)


def make_inspect(target):
    from inspect_ai import Epochs, Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import Score, accuracy, match, mean, scorer, stderr
    from inspect_ai.solver import generate, solver

    def model(name, knows):
        def answer(messages, *_):
            number = int(messages[-1].text.split()[1])
            output = ModelOutput.from_content(name, str(2 * number if number in knows else 0))
            output.usage = ModelUsage()
            return output

        return get_model(f"mockllm/{name}", custom_outputs=answer)

    @scorer(metrics=[accuracy(), stderr()])
    def grade():
        async def score(state, target):
            unscored = state.sample_id == 4 and state.epoch == 2
            letter = "CPIN"[(state.sample_id * state.epoch + state.epoch) % 4]
            return Score(value=float("nan") if unscored else letter)

        return score

    @scorer(metrics={"*": [mean(), stderr()]})
    def style():
        async def score(state, target):
            return Score(
                value={"short": state.sample_id < 3, "length": state.sample_id / state.epoch}
            )

        return score

    @solver
    def breaks():
        async def solve(state, _):
            if state.sample_id == 3:
                raise RuntimeError("broken")
            return state

        return solve

    alpha, beta = model("alpha", {1, 2, 4}), model("beta", {2})
    several = {"scorer": [match(), grade(), style()], "epochs": 2}
    broken = {"solver": [breaks(), generate()]}
    logs = {
        "alpha.eval": (alpha, several, {}),
        "beta.json": (beta, several, {}),
        "best_of_two.eval": (alpha, {"scorer": grade(), "epochs": Epochs(2, "max")}, {}),
        "stopped.eval": (beta, broken, {}),
        "one_error.eval": (alpha, broken, {"fail_on_error": False}),
        "no_samples.eval": (alpha, {}, {"log_samples": False}),
    }
    target.mkdir()
    for name, (answerer, settings, options) in logs.items():
        dataset = [Sample(f"Double {n}", target=str(2 * n)) for n in range(1, 5)]
        task = Task(dataset, name="double", **{"scorer": match()} | settings)
        (log,) = eval(task, answerer, max_samples=1, display="none", **options)
        save_inspect_log(log, target / name)


def save_inspect_log(log, path, invalid=()):
    """Write a log without its transcripts, after invalidating the samples with these ids."""
    from inspect_ai.log import (
        ProvenanceData,
        condense_sample,
        invalidate_samples,
        read_eval_log,
        write_eval_log,
    )

    log = read_eval_log(log.location, resolve_attachments=True)
    log.eval.model_args = {}
    for part in (log, *(log.samples or [])):
        if part.error:
            part.error.traceback = part.error.traceback_ansi = ""
    for sample in log.samples or []:
        sample.events, sample.messages, sample.attachments = [], [], {}
    if path.suffix == ".eval" and log.samples:
        # As in a run, media go into attachments.
        log.samples = [condense_sample(sample) for sample in log.samples]
    if invalid:
        uuids = [sample.uuid for sample in log.samples if sample.id in invalid]
        log = invalidate_samples(log, uuids, ProvenanceData(author="toy", reason="leaked"))
    write_eval_log(log, str(path))
    if path.suffix == ".json":
        path.write_text(json.dumps(json.loads(path.read_text())) + "\n")


def make_inspect_settings(target):
    """A log for each setting of a task that changes what its items or scores mean."""
    from inspect_ai import Task, eval
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.model import (
        ChatMessageUser,
        ContentImage,
        ContentText,
        ModelOutput,
        ModelUsage,
        get_model,
    )
    from inspect_ai.scorer import Score, accuracy, ci, grouped, match, scorer, stderr
    from PIL import Image

    def answer(*_):
        output = ModelOutput.from_content("alpha", "yes")
        output.usage = ModelUsage()
        return output

    def run(name, dataset, *, metrics=None, score=None, invalid=(), **options):
        task = Task(dataset, name="toy", scorer=score or match(), metrics=metrics)
        model = get_model("mockllm/alpha", custom_outputs=answer)
        (log,) = eval(task, model, max_samples=1, display="none", **options)
        save_inspect_log(log, target / name, invalid)

    def passages(sizes):
        """The model gets the first two passages right, and the others wrong."""
        return [
            Sample(
                f"Question {n} on passage {passage}",
                target="yes" if passage < 2 else "no",
                metadata={
                    "passage": f"p{passage}",
                    "source": {"year": 2020 + passage},
                    "tags": ["toy"],
                    "Text": f"Passage {passage}." + " And so on." * 10,
                },
            )
            for passage, size in enumerate(sizes)
            for n in range(size)
        ]

    def pictures(colour, right="yes"):
        samples = []
        for width in (1, 2, 3):
            Image.new("RGB", (width, 1), colour).save(picture := BytesIO(), "PNG")
            address = f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
            content = [ContentText(text="Is it red?"), ContentImage(image=address)]
            samples.append(Sample([ChatMessageUser(content=content)], target=right))
        return samples

    def choices(seed):
        options = ["one", "two", "three", "four"]
        samples = [Sample(f"Spell {n + 1}", choices=options, target="ABCD"[n]) for n in range(3)]
        dataset = MemoryDataset(samples)
        dataset.shuffle_choices(seed)
        return dataset

    by_passage = [grouped(accuracy(), "passage"), grouped(stderr(), "passage")]

    @scorer(metrics={"right": [*by_passage, ci(cluster="passage")]})
    def parts():
        async def score(state, target):
            return Score(value={"right": target.text == "yes"})

        return score

    target.mkdir()
    uneven = [1, 2, 3]
    run("clustered.eval", passages([10] * 4), metrics=[accuracy(), stderr(cluster="passage")])
    run("ci.eval", passages(uneven), metrics=[ci(cluster="passage")])
    run("grouped.eval", passages(uneven), metrics=by_passage)
    run("grouped_no_samples.eval", passages(uneven), metrics=by_passage, log_samples=False)
    run("grouped_parts.eval", passages(uneven), score=parts())
    run(
        "mean_of_groups.eval",
        passages(uneven),
        metrics=[grouped(accuracy(), "passage", all="groups")],
    )
    run("invalidated.eval", passages(uneven), invalid=[2])
    run("limited.eval", passages(uneven), limit=4)
    run("image.eval", pictures("red"))
    run("image_as_json.json", pictures("red"))
    run("image_not_logged.eval", pictures("red"), log_images=False)
    run("other_image.eval", pictures("blue"))
    run("other_target.eval", pictures("red", right="no"))
    run("choices.eval", choices(1))
    run("choices_shuffled.eval", choices(2))


def make_mlflow(target):
    import mlflow
    import pandas as pd

    os.environ["MLFLOW_TRACKING_URI"] = "sqlite:///runs.db"
    client = mlflow.MlflowClient()
    states = ["FINISHED"] * 4 + ["FAILED", "KILLED"]
    for seed, state in enumerate(states):
        run = client.create_run("0", run_name=f"run-{seed}").info.run_id
        client.log_param(run, "seed", seed)
        client.log_param(run, "arch", ["wide", "deep"][seed % 2])
        client.log_metric(run, "reward", [-1.5, -0.25, -1.25, 0.5, -9.0, -7.0][seed])
        client.set_terminated(run, state)
    export = "experiments csv --experiment-id 0 --filename runs.csv"
    subprocess.run([sys.executable, "-m", "mlflow", *export.split()], check=True)
    target.mkdir()
    runs = pd.read_csv("runs.csv", dtype=str).assign(artifact_uri="artifacts")
    runs.to_csv(target / "runs.csv", index=False)


if __name__ == "__main__":
    os.environ.update(OFFLINE)
    shutil.rmtree(folder := HERE / sys.argv[1], ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        globals()[f"make_{sys.argv[1]}"](folder)
