"""CSV files as people save and type them."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import public_data

import howsure as hs
from howsure.data.formats import delimited, files
from howsure.data.frames import as_frame
from howsure.data.scores import read_scores

CLEAN = "config,seed,acc\ncafé net,0,0.81\ncafé net,1,0.835\n007,0,0.7\n007,1,0.74\n"
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="runs.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def runs(path, notes=None, **options):
    roles = {"config": "config", "seed": "seed"}
    found = read_scores(path, "acc", roles, [] if notes is None else notes, **options)
    labels = ([f.levels[code] for code in f.codes] for f in found.labels.values())
    return list(zip(*labels, found.values, strict=True))


def values(path, score=None, notes=None, **options):
    return list(read_scores(path, score, {}, [] if notes is None else notes, **options).values)


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces around values": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in [HEADER, *ROWS]),
    "title": "Results, March\n\n" + CLEAN,
    "title and decimal commas": "My results\n\n" + CLEAN.replace(",", ";").replace(".", ","),
    "padded title": "Results,,\n,,\n" + CLEAN,
    "export details": "# Exported: today\n# By: a script\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "names of groups above": "setup,setup,result\n" + CLEAN,
    "blank rows": CLEAN.replace("\n007,0", "\n\n,,\n  \n007,0") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{row}\n" for row in [HEADER, *ROWS]),
    "capitals": CLEAN.replace(HEADER, "Config,SEED,Acc "),
    "joined files": "\n".join([HEADER, *ROWS[:2], "\ufeff" + HEADER, *ROWS[2:]]),
    "accent stored apart": CLEAN.replace("é", "e\u0301", 1),
    "no-break space": CLEAN.replace(" ", "\xa0", 1),
    "exponents": CLEAN.replace("0.81", "8.1E-1"),
    "average under the data": CLEAN + "Average,,0.77125\n",
    "stale average": CLEAN + "Average,,0.5\n",
    "averages among the data": CLEAN.replace("\n007,0", "\ncafé net,mean,0.8225\n007,0"),
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_files_result(saved, name):
    assert runs(saved(SAME[name])) == [
        ("café net", "0", 0.81),
        ("café net", "1", 0.835),
        ("007", "0", 0.7),
        ("007", "1", 0.74),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of data"),
        (HEADER, "no rows of data"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN + "a,b,2,0.8\n", "Row 6 .* more values than the header"),
        (CLEAN + '"a,2,0.8\nb,3,0.9\n', "Row 6 .* quotation mark"),
        (CLEAN + '"a,2,0.8\n"b",3,0.9\n', "Row 6 .* quotation mark"),
        (CLEAN + "\n\nb,0,#DIV/0!\n", "'#DIV/0!' in row 8"),
        (CLEAN + "b,0,inf\n", "infinite"),
        (CLEAN + "b,0,81%\n", "among percentages"),
        (CLEAN + 'b,0,"1,234"\n', "thousands or decimals"),
        (CLEAN + "b,0\n", r"1 empty score \(row 6\)"),
        (CLEAN + ",0,0.5\nb,0,0.5\n", "'config' is empty in row 6"),
        ("config,seed,acc\na,0,\nb,0,\n", "only empty scores"),
        ("config,seed,acc,acc\na,0,1,2\n", "matches 2 columns"),
        ("config,seed,metric,value\na,0,acc,1\na,1,acc,2\n", "'acc' is not a column"),
    ],
)
def test_refusals_name_the_cause(saved, content, message):
    with pytest.raises(hs.InputError, match=message):
        runs(saved(content))


def test_refuses_what_is_not_a_file(tmp_path):
    with pytest.raises(hs.InputError, match="not there"):
        as_frame(tmp_path / "absent.csv")


def test_refuses_too_many_cells(saved, monkeypatch):
    monkeypatch.setattr(files, "MOST_CELLS", 10)
    with pytest.raises(hs.InputError, match="limit of 10 cells"):
        as_frame(saved(CLEAN))


def test_labels_stay_text(saved):
    labels = ["007", "7", "1.10", "1.1", "NA", "null", "TRUE", "1e3", "a|b|c", "#1"]
    path = saved("config,seed,acc\n" + "".join(f"{label},0,0.5\n" for label in labels))
    assert [run[0] for run in runs(path)] == labels


def test_percentages_and_truth_values(saved):
    assert values(saved("acc\n87.3%\n90 %\n")) == [87.3, 90]
    assert values(saved("ok\nTRUE\nfalse\nTrue\n")) == [1, 0, 1]
    assert values(saved("a;b\n0,5;0,25\n0,75;1,5\n"), "b") == [0.25, 1.5]


def test_a_long_answer_in_a_cell(saved):
    assert values(saved(f'answer,ok\n"{"words, " * 50_000}",1\nshort,0\n'), "ok") == [1, 0]


@pytest.mark.parametrize("content", ["ok\n1\n\n0\n", "ok\n1\n\n0\n\n\n", 'ok\n1\n""\n0\n'])
def test_a_blank_row_in_one_column_is_an_empty_score(saved, content):
    with pytest.raises(hs.InputError, match=r"1 empty score \(row 3\)"):
        hs.accuracy(saved(content))
    result = hs.accuracy(saved(content), missing="drop")
    assert result.confidence().estimate == 0.5
    assert "Dropped 1 empty score" in result.notes[0]


def test_an_empty_last_score_that_pandas_wrote(saved):
    with pytest.raises(hs.InputError, match=r"1 empty score \(row 4\)"):
        values(saved(pd.DataFrame({"ok": [1, 0, None]}).to_csv(index=False)))


def test_blank_rows_keep_two_files_in_step(saved):
    a, b = saved("ok\n1\n\n0\n1\n", "a.csv"), saved("ok\n1\n0\n\n1\n", "b.csv")
    assert hs.compare(a, b, missing="drop").confidence().estimate == 0


@pytest.mark.parametrize("content", ["1\n0\n1\n", "TRUE\nFALSE\n", "acc\n0,87\n0,88\n"])
def test_a_score_is_never_taken_for_the_header(saved, content):
    with pytest.raises(hs.InputError, match="numbers where the columns' names should be"):
        values(saved(content))


def test_frames_saved_with_default_names(saved):
    frame = as_frame(saved(pd.DataFrame({"acc": [0.5, 0.6]}).to_csv()))
    assert list(frame["acc"]) == ["0.5", "0.6"]
    assert values(saved("0,1\n0,1\n1,1\n"), "0") == [0, 1]


@pytest.mark.parametrize("first", ["Run", "name"])
def test_summary_rows_are_not_runs(saved, first):
    path = saved(f"{first},acc\nx,0.8\ny,0.9\nz,0.7\nMean,0.8\nStd. dev,0.1\n,\n")
    notes = []
    assert values(path, "acc", notes) == [0.8, 0.9, 0.7]
    assert notes == ["Left out 2 summary rows ('Mean', 'Std. dev'; row 5, 6)."]


def test_averages_in_a_seed_column_that_was_not_named(saved):
    assert values(saved("seed,acc\n0,0.8\n1,0.9\navg,0.85\n0,0.5\n"), "acc") == [0.8, 0.9, 0.5]


def test_an_average_without_a_label(saved):
    assert values(saved("name,acc\nx,0.8\ny,0.9\nz,0.4\n,0.7\n"), "acc") == [0.8, 0.9, 0.4]


def test_mean_and_max_can_be_labels(saved):
    path = saved("pooling,acc\ncls,0.81\nlast,0.77\nmean,0.84\nmax,0.83\n")
    assert len(values(path, "acc")) == 4


@pytest.mark.parametrize("roles", [{}, {"seed": "run"}])
def test_bert_seeds(roles):
    path = public_data("bert_seeds/berts_of_a_feather_accuracies_by_run.csv")
    notes = []
    found = read_scores(path, "MNLI dev acc.", roles, notes).values
    assert len(found) == 100
    assert (found.mean(), found.std(ddof=1)) == pytest.approx((0.843393, 0.002420), abs=1e-6)
    assert "4 summary rows" in notes[0]


LABELS = st.text("ab ,;\t\"'\n|\\é0.", min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(LABELS, st.floats(-1e9, 1e9)), min_size=1, max_size=12),
    st.sampled_from([(",", "a.csv"), ("\t", "a.tsv")]),
)
def test_reads_back_what_was_written(saved, rows, form):
    text = io.StringIO()
    csv.writer(text, delimiter=form[0]).writerows([("model", "acc"), *rows])
    found = read_scores(saved(text.getvalue(), form[1]), "acc", {"model": "model"}, [])
    models = found.labels["model"]
    assert [(models.levels[c], v) for c, v in zip(models.codes, found.values, strict=True)] == rows


PLAIN_ROWS = ["1,2\n", "x, y \r\n", "\n", ",\n", " \n", "NA\n", "0,NA,\r", "a,b\n"]
QUOTED_ROWS = ['"x,y","say ""1"""\n', '"two\r\nlines",2\n', '""\n', '1, "2"\n', '"x"y,5"\n', '"x\n']
ACCENTED_ROWS = ["e\u0301,\xa0\xe9\n", "\ufeffa,b\n"]


@settings(max_examples=150)
@given(
    st.sampled_from(["a,b\n", "a\n", "Title\n\n,a,b\n", '\ufeff"Long\ntitle"\n"a","b"\n']),
    st.lists(st.sampled_from(PLAIN_ROWS + QUOTED_ROWS + ACCENTED_ROWS), max_size=5),
)
def test_the_parser_of_large_files_agrees(saved, header, rows):
    def outcome(large_bytes):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "_LARGE_BYTES", large_bytes)
            try:
                return as_frame(saved(header + "".join(rows))).to_json(orient="split")
            except hs.InputError as error:
                return str(error)

    assert outcome(0) == outcome(10**6)


PIECES = [
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b'"',
    b" ",
    b"\0",
    b"\xff",
    b"acc",
    b"mean",
    b"0.5",
    b"1",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from([b"", CLEAN.encode()]))
def test_any_bytes_give_scores_or_an_input_error(saved, pieces, start):
    with suppress(hs.InputError):
        assert np.isfinite(values(saved(start + b"".join(pieces)), "acc", missing="drop")).all()
