"""What logs say beside their scores. The files in tests/logs come from the tools themselves."""

import json
import math
import shutil

import pandas as pd
import pytest
from support import ROOT

import howsure as hs
from howsure.data.formats import lm_eval_samples
from howsure.data.frames import as_frame

LOGS = ROOT / "tests" / "logs"
HARNESS, INSPECT = LOGS / "lm_eval_settings", LOGS / "inspect_settings"


def file(folder, start):
    return sorted(folder.rglob(f"{start}*"))[0]


def edit(path, change):
    """Change each record of a file that has one on each line."""
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for record in records:
        change(record)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def fields_of(frame):
    return [name for name in frame if name.startswith(("doc.", "metadata."))]


def by_task(frame, column):
    return frame.groupby("task")[column].first().fillna(-1).to_dict()


@pytest.fixture
def unweighted(tmp_path):
    return shutil.copytree(HARNESS / "unweighted", tmp_path / "unweighted")


@pytest.fixture
def image_log(tmp_path):
    return shutil.copy(INSPECT / "image_as_json.json", tmp_path / "image.json")


def test_short_fields_of_documents_are_columns():
    frame = hs.read(HARNESS / "zero_shot")
    assert fields_of(frame) == ["doc.q", "doc.odd", "doc.Topic", "doc.source.year", "doc.passage"]
    assert list(frame["doc.Topic"]) == ["low", "low", "low", "high", "high"]
    assert list(frame["doc.source.year"]) == [2020, 2021, 2020, 2021, 2020]
    assert frame["doc.source.year"].dtype == int


def test_a_field_that_is_long_in_one_task_is_left_out_of_all():
    assert "doc.passage" not in hs.read(HARNESS / "unweighted")


@pytest.mark.parametrize(
    ("wanted", "columns"),
    [
        ([], []),
        (["PASSAGE"], ["doc.passage"]),
        (["doc.passage", "topic"], ["doc.Topic", "doc.passage"]),
        (["source.year"], ["doc.source.year"]),
        (["tags", "source", "absent"], []),
    ],
)
def test_an_analysis_gets_the_fields_that_it_names(wanted, columns):
    frame = as_frame(file(HARNESS / "unweighted", "samples_nine"), ["score", *wanted])
    assert fields_of(frame) == columns
    assert frame[columns].notna().all(axis=None)


def test_chunks_keep_fields_beside_their_items(unweighted, monkeypatch):
    def change(row):
        if row["doc_id"] in (3, 4, 7):
            row["doc"]["late"] = row["doc_id"]
        if row["doc_id"] == 4:
            row["acc"] = math.nan

    path = edit(file(unweighted, "samples_nine"), change)
    whole = hs.read(path)
    assert list(whole["doc.late"]) == [None, None, None, 3, 4, None, None, 7, None]
    monkeypatch.setattr(lm_eval_samples, "_CHUNK_BYTES", 1000)
    pd.testing.assert_frame_equal(hs.read(path), whole)
    path.write_text(path.read_text() + "\n{\n")
    with pytest.raises(hs.InputError, match="Line 11 of"):
        hs.read(path)


def test_a_field_with_half_a_character(unweighted):
    path = edit(file(unweighted, "samples_two"), lambda row: row["doc"].update(q="\ud83d"))
    assert set(hs.read(path)["doc.q"]) == {r"\ud83d"}


def test_a_dict_keyed_by_data_gives_no_columns(unweighted):
    def change(row):
        row["doc"] = {"q": "?", "answers": {f"{row['doc_id']} {n}": 1 for n in range(10)}}

    assert fields_of(hs.read(edit(file(unweighted, "samples_nine"), change))) == ["doc.q"]


def test_a_group_that_is_the_plain_mean_of_its_tasks():
    results = file(HARNESS / "unweighted", "results")
    reported = json.loads(results.read_text())["groups"]["outer"]["acc,none"]
    for frame in (hs.read(results), hs.read(results.parent)):
        marked = frame[frame["weight_by_size"].eq(False)]
        assert set(marked["task"]) == {"two", "five", "nine"}
        assert set(marked["group"]) == {"outer"}
        assert marked.groupby("task")["score"].mean().mean() == pytest.approx(reported)
        assert not any("group" in note for note in frame.attrs["notes"])
    assert "weight_by_size" not in hs.read(LOGS / "lm_eval")


def test_a_group_score_that_is_neither_mean(unweighted):
    path = edit(
        file(unweighted, "results"), lambda r: r["results"]["outer"].update({"acc,none": 0.01})
    )
    frame = hs.read(path)
    assert "weight_by_size" not in frame
    assert "reports 0.01 for 'acc' of the group 'outer'" in frame.attrs["notes"][0]


def test_a_limit_counts_where_it_cut_the_task():
    for data in (HARNESS / "limited", file(HARNESS / "limited", "results")):
        frame = hs.read(data)
        assert by_task(frame, "limit") == {"two": -1, "nine": 4}
        assert by_task(frame, "size") == {"two": 2, "nine": 9}
    frame = hs.read(INSPECT / "limited.eval")
    assert (len(frame), set(frame["limit"]), set(frame["size"])) == (4, {4}, {6})
    assert "limit" not in hs.read(HARNESS / "zero_shot", INSPECT / "grouped.eval")


def test_shots():
    assert set(hs.read(HARNESS / "zero_shot")["shots"]) == {0}
    assert set(hs.read(HARNESS / "two_shot")["shots"]) == {2}


def test_checkpoints_are_models():
    frame = hs.read(HARNESS / "revisions")
    assert frame.groupby("model")["revision"].first().to_dict() == {
        "toy/alpha": "main",
        "toy/alpha@step1000": "step1000",
        "toy/alpha@step2000": "step2000",
    }


def test_other_arguments_that_pick_weights(unweighted):
    arguments = "pretrained=toy/alpha,gguf_file=q4.gguf,load_in_8bit=False,batch_size=2"
    edit(file(unweighted, "results"), lambda r: r["config"].update(model_args=arguments))
    assert set(hs.read(unweighted)["model"]) == {"toy/alpha@gguf_file=q4.gguf"}


def test_metrics_and_filters_come_as_they_are_listed():
    frame = hs.read(HARNESS / "unweighted", where={"task": "ordered"})
    assert list(frame["metric"].unique()) == ["brier_score", "acc_norm", "acc"]
    frame = hs.read(LOGS / "lm_eval" / "toy__alpha", where={"task": ["cloze", "echo"]})
    assert list(frame["metric"].unique()) == ["log_likelihood", "perplexity", "exact_match"]
    assert list(frame["filter"].unique()) == ["none", "word", "letter"]


def test_the_harness_items_are_told_by_their_images():
    red, again, blue = (
        list(hs.read(LOGS / "lm_eval_images" / name)["item_hash"])
        for name in ("red", "red_again", "blue")
    )
    assert red == again
    assert not set(red) & set(blue)


def test_metadata_are_columns():
    path = INSPECT / "grouped.eval"
    assert fields_of(hs.read(path)) == ["metadata.passage", "metadata.source.year"]
    assert list(hs.read(path)["metadata.source.year"]) == [2020, 2021, 2021, 2022, 2022, 2022]
    assert fields_of(as_frame(path, ["score", "text"])) == ["metadata.Text"]


def test_the_declared_cluster():
    frame = as_frame(INSPECT / "clustered.eval", ["score"])
    means = frame.groupby("cluster")["score"].mean()
    assert means.to_dict() == {"p0": 1, "p1": 1, "p2": 0, "p3": 0}
    # The standard error that Inspect reports.
    assert means.sem() == pytest.approx(0.288675, abs=1e-6)
    both = hs.read(INSPECT / "ci.eval", INSPECT / "grouped.eval")
    assert list(both["cluster"].fillna("")) == ["p0", "p1", "p1", "p2", "p2", "p2", *[""] * 6]
    assert hs.read(INSPECT / "grouped_parts.eval")["cluster"].nunique() == 3


def test_the_cluster_of_a_run_that_stopped(image_log):
    def change(log):
        del log["results"]
        log["eval"]["scorers"][0]["metrics"][1]["options"] = {"cluster": "page"}
        for sample in log["samples"]:
            sample["metadata"] = {"page": sample["id"] // 2}

    assert list(as_frame(edit(image_log, change), ["score"])["cluster"]) == ["0", "1", "1"]


@pytest.mark.parametrize("name", ["grouped", "grouped_parts", "ci"])
def test_groups_and_intervals_are_not_scores(name):
    frame = hs.read(INSPECT / f"{name}.eval")
    assert (len(frame), frame["score"].mean(), frame.attrs["notes"]) == (6, 0.5, [])


def test_grouped_metrics_without_samples():
    (row,) = hs.read(INSPECT / "grouped_no_samples.eval").itertuples()
    assert (row.metric, row.score, row.n) == ("match", 0.5, 6)
    assert row.se == pytest.approx(0.223607, abs=1e-6)


def test_a_mean_of_groups_is_noted():
    frame = hs.read(INSPECT / "mean_of_groups.eval")
    (note,) = frame.attrs["notes"]
    assert len(frame) == 6
    assert "reports 0.666667 for 'match', as the plain mean over the groups" in note


def test_an_invalidated_sample_is_left_out():
    frame = hs.read(INSPECT / "invalidated.eval", missing="raise")
    assert list(frame["item"]) == ["1", "3", "4", "5", "6"]
    (note,) = frame.attrs["notes"]
    assert note.startswith("Left out 1 invalidated sample of invalidated ('2')")


@pytest.mark.parametrize("samples_known", [True, False])
def test_a_log_with_no_sample_known_to_be_valid(image_log, samples_known):
    def change(log):
        log["invalidated"] = True
        invalid = [sample | {"invalidation": {"author": "toy"}} for sample in log["samples"]]
        log["samples"] = invalid if samples_known else None

    with pytest.raises(hs.InputError, match=r"\(invalidated\)"):
        hs.read(edit(image_log, change), missing="raise")


def hashes(path):
    return list(hs.read(path)["item_hash"])


def test_the_same_items_hash_alike():
    assert hashes(INSPECT / "image.eval") == hashes(INSPECT / "image_as_json.json")
    assert hashes(INSPECT / "choices.eval") == hashes(INSPECT / "choices_shuffled.eval")


@pytest.mark.parametrize("name", ["other_image.eval", "other_target.eval"])
def test_another_image_or_target_is_another_item(name):
    assert len({*hashes(INSPECT / "image.eval"), *hashes(INSPECT / name)}) == 6


@pytest.mark.parametrize(
    "versions",
    [
        [{"choices": ["x", "y"], "target": letter} for letter in "AB"],
        [{"files": [name]} for name in "ab"],
        [{"input": [{"content": [{"type": "audio", "audio": sound}]}]} for sound in "ab"],
    ],
    ids=["right choice", "files", "audio"],
)
def test_other_parts_of_an_item(image_log, versions):
    def first_hash(parts):
        return hashes(edit(image_log, lambda log: log["samples"][0].update(parts)))[0]

    assert first_hash(versions[0]) != first_hash(versions[1])


def test_images_that_were_not_logged_are_noted():
    (note,) = hs.read(INSPECT / "image_not_logged.eval").attrs["notes"]
    assert "without the images or other media of 3 samples" in note
