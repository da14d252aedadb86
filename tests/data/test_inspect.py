"""Logs of Inspect AI. Those in tests/logs come from Inspect itself."""

import json
import sys
import zipfile
import zlib

import pandas as pd
import pytest
from support import ROOT, printed, public_data

import howsure as hs

if sys.version_info >= (3, 14):
    from compression import zstd

    zstd_zipfile = zipfile
else:
    from backports import zstd
    from backports.zstd import zipfile as zstd_zipfile

LOGS = ROOT / "tests" / "logs" / "inspect"


def members(name):
    with zstd_zipfile.ZipFile(LOGS / name) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def deflated(path, content):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return path


def edited(tmp_path, change):
    log = json.loads((LOGS / "beta.json").read_text())
    change(log)
    (path := tmp_path / "beta.json").write_text(json.dumps(log))
    return path


@pytest.mark.parametrize("name", ["alpha.eval", "beta.json", "one_error.eval", "no_samples.eval"])
def test_reproduces_every_reported_score(name):
    header = (LOGS / name).read_bytes() if name == "beta.json" else members(name)["header.json"]
    frame = hs.read(LOGS / name)
    assert not frame.attrs["notes"]
    scores = json.loads(header)["results"]["scores"]
    assert frame["metric"].nunique() == len(scores)
    for score in scores:
        metric = "/".join(dict.fromkeys([score["scorer"], score["name"]]))
        rows = frame[frame["metric"] == metric]
        means = rows.groupby("item")["score"].mean() if "item" in rows else rows["score"]
        reported = score["metrics"].get("accuracy") or score["metrics"]["mean"]
        assert means.mean() == pytest.approx(reported["value"])


def test_epochs_are_attempts():
    result = hs.accuracy(LOGS / "alpha.eval", score="match")
    assert "8 attempts at 4 items" in printed(result)
    assert result.confidence().estimate == 0.75
    assert hs.compare(
        LOGS / "alpha.eval", LOGS / "beta.json", score="match"
    ).model.counts.tolist() == [2, 0, 1, 1]


def test_several_scorers_need_a_choice():
    with pytest.raises(hs.InputError, match="'match', 'grade', 'style/short', 'style/length'"):
        hs.accuracy(LOGS / "alpha.eval")


def test_letters_and_unscored():
    frame = hs.read(LOGS / "alpha.eval", where={"metric": "grade"})
    assert list(frame["attempt"]) == [1, 2] * 4
    assert list(frame["score"].fillna(-1)) == [0, 1, 0, 0, 1, 1, 0.5, -1]


def test_a_sample_that_failed_follows_missing():
    with pytest.raises(hs.InputError, match=r"1 empty score .*double 3"):
        hs.accuracy(LOGS / "one_error.eval")
    result = hs.accuracy(LOGS / "one_error.eval", missing="drop")
    assert (result.model.n.item(), len(result.notes)) == (3, 1)


def test_a_run_that_failed_follows_missing():
    both = [LOGS / "stopped.eval", LOGS / "alpha.eval"]
    for data in (both, hs.read(both)):
        with pytest.raises(hs.InputError, match=r"1 run that did not finish: 'stopped \(error\)'"):
            hs.accuracy(data, score="match")
        notes = hs.accuracy(data, score="match", missing="drop").notes
        assert notes[0] == "Dropped 1 run that did not finish: 'stopped (error)'."
    result = hs.accuracy(both[0], where={"status": "error"}, missing="drop")
    assert result.notes[0].startswith("Kept 1 run")


def test_a_run_that_has_only_started(tmp_path):
    start = {"_journal/start.json": members("alpha.eval")["_journal/start.json"]}
    with pytest.raises(hs.InputError, match=r"'new \(started\)'"):
        hs.accuracy([deflated(tmp_path / "new.eval", start), LOGS / "beta.json"], score="match")


def test_another_reducer_is_noted():
    (note,) = hs.read(LOGS / "best_of_two.eval").attrs["notes"]
    assert "reports 0.625 for 'grade' by the reducer 'max'" in note


def test_a_log_without_samples_gives_its_count():
    assert "3 of 4" in printed(hs.accuracy(LOGS / "no_samples.eval"))
    with pytest.raises(hs.InputError, match="only a summary"):
        hs.leaderboard(LOGS, score="match", missing="drop")


def test_deflate_and_samples_in_folders(tmp_path):
    content = members("alpha.eval")
    content["samples/1_epoch_1/sample.json"] = content.pop("samples/1_epoch_1.json")
    content["samples/1_epoch_1/events/0.json"] = b"[]"
    found = hs.read(deflated(tmp_path / "alpha.eval", content))
    pd.testing.assert_frame_equal(found, hs.read(LOGS / "alpha.eval"))


def test_several_zstandard_frames_in_a_member(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "alpha.eval", "w") as archive:
        for name, data in members("alpha.eval").items():
            archive.writestr(name, zstd.compress(data[:50]) + zstd.compress(data[50:]))
            entry = archive.getinfo(name)
            entry.compress_type, entry.file_size, entry.CRC = 93, len(data), zlib.crc32(data)
    pd.testing.assert_frame_equal(hs.read(path), hs.read(LOGS / "alpha.eval"))


def test_scores_that_are_not_numbers(tmp_path):
    def change(log):
        for sample, value in zip(
            log["samples"], ["yes", "No", "0.5", True, "B", [1]], strict=False
        ):
            sample["scores"]["match"]["value"] = value

    frame = hs.read(edited(tmp_path, change), where={"metric": "match", "attempt": 1})
    assert list(frame["score"]) == [1, 0, 0.5, 1]
    assert "2 scores that count as empty" in frame.attrs["notes"][0]
    assert "does not add up" in frame.attrs["notes"][1]


def test_pairing_checks_the_question(tmp_path):
    def change(log):
        for sample in log["samples"]:
            sample["id"] = 5 - sample["id"]

    with pytest.raises(hs.InputError, match="not the same question"):
        hs.compare(LOGS / "alpha.eval", edited(tmp_path, change), score="match")


def test_a_question_as_messages_is_the_same_question(tmp_path):
    def change(log):
        for sample in log["samples"]:
            sample["input"] = [{"id": "x", "content": [{"type": "text", "text": sample["input"]}]}]

    pd.testing.assert_frame_equal(hs.read(edited(tmp_path, change)), hs.read(LOGS / "beta.json"))


@pytest.mark.parametrize(
    ("pattern", "items", "score"),
    [("log_streaming", 2, 0.75), ("mj7k", 10, 0.8), ("DN2w", 100, 0.63), ("log_formats", 1, 0)],
)
def test_public_logs(pattern, items, score):
    paths = list(public_data("inspect").glob(f"*{pattern}*"))
    assert hs.read(paths)["item"].nunique() == items
    assert hs.accuracy(paths).confidence().estimate == pytest.approx(score)


def test_public_folder():
    notes = " ".join(hs.read(public_data("inspect")).attrs["notes"])
    assert "dPiJifoWeEQBrfWsAopzWr holds no scores" in notes
    with pytest.raises(hs.InputError, match=r"2 runs that did not finish.*cancelled"):
        hs.read(public_data("inspect"), missing="raise")
