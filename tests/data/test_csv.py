"""CSV files as people save and type them."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import read_scores
from support import public_data

import howsure as hs
from howsure.data.formats import delimited, files
from howsure.data.frames import as_frame
from howsure.data.summary_rows import is_summary_name, without_any_summary_rows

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
    found = read_scores(path, "acc", {"config": "config", "seed": "seed"}, **options)
    ([] if notes is None else notes).extend(found.notes)
    labels = ([f.levels[code] for code in f.codes] for f in found.labels.values())
    return list(zip(*labels, found.values, strict=True))


def values(path, score=None, notes=None, **options):
    found = read_scores(path, score, **options)
    ([] if notes is None else notes).extend(found.notes)
    return list(found.values)


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "a line of JSON": '#{"t_start": 1.5, "env_id": "Toy-v0"}\n' + CLEAN,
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
        ("config,seed,acc\na,0,1\nSource: Ann, May 3, 2020\n", "Row 3 .* starts like a note"),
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
    observations = read_scores(path, "MNLI dev acc.", roles)
    found, notes = observations.values, observations.notes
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
    found = read_scores(saved(text.getvalue(), form[1]), "acc", {"model": "model"})
    models = found.labels["model"]
    assert [(models.levels[c], v) for c, v in zip(models.codes, found.values, strict=True)] == rows


CELLS = st.text('ab ,"\n', max_size=5).map(lambda text: f"x{text}x")


@given(st.lists(st.lists(CELLS, max_size=3), min_size=1, max_size=6).filter(any), st.booleans())
def test_rows_of_any_length_keep_their_cells_and_numbers(saved, rows, quote_all):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(text, quoting=quoting).writerows([["a", "b", "c"], *rows])
    frame = as_frame(saved(text.getvalue()))
    found = {number: list(cells.dropna()) for number, cells in frame.iterrows()}
    assert found == {number: cells for number, cells in enumerate(rows, 2) if cells}


def test_a_space_before_a_quote(saved):
    frame = as_frame(saved('a, b\n5", "x, ""y"", z" \n'))
    assert frame.to_dict("list") == {"a": ['5"'], "b": ['x, "y", z']}


def test_a_row_past_the_limit(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_LONGEST_ROW", 2**20)
    with pytest.raises(hs.InputError, match="row past the limit"):
        as_frame(saved(CLEAN + "x" * 2**22))


@pytest.mark.parametrize(
    "footer",
    [
        "# made by run.py\n",
        "#made by run.py, on a Tuesday, in March, twice\n",
        "Source: our own runs,,\n",
        "\nNote: seeds differ, data does not\nAsk Ann\n",
        "\nAll of these runs used one GPU\n",
        "All of these runs used one GPU.\n",
        "* best of three\n",
        ",Generated on 2026-03-01,\n",
        "(4 rows)\n",
        "```\n",
    ],
)
def test_a_footer_is_left_out_with_a_note(saved, footer):
    frame = hs.read(saved(CLEAN + footer))
    assert list(frame["acc"]) == [0.81, 0.835, 0.7, 0.74]
    assert "of comment or footer" in frame.attrs["notes"][0]


@pytest.mark.parametrize(
    "row",
    [
        "b",
        "b,,",
        "b,0",
        "\nLlama 3 70B,,",
        "#1,,",
        "#tag",
        "Notes model,1,",
        "a very long model name,,",
    ],
)
def test_a_row_without_its_score_is_not_a_footer(saved, row):
    frame = hs.read(saved(f"{CLEAN}{row}\n"))
    assert (len(frame), frame["acc"].count()) == (5, 4)


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#####", "timed out", "-"])
def test_a_failed_last_score_is_not_a_footer(saved, cell):
    assert list(as_frame(saved(f"ok\n1\n0\n{cell}\n"))["ok"]) == ["1", "0", cell]


def test_comments_above_and_among_the_rows(saved):
    frame = hs.read(saved("# by Ann, today\nname,acc\na,0.5\n# second batch\nb,0.75\n"))
    assert frame.to_dict("list") == {"name": ["a", "b"], "acc": [0.5, 0.75]}
    assert list(hs.read(saved("ok\n1\n0\n\n# end\n"))["ok"]) == [1, 0]
    assert len(hs.read(saved("prompt,ok\n# Add two,pass\n# Sort it,\nx,fail\n"))) == 3
    frame = hs.read(saved(CLEAN + "# b,2,0.1\nc,0,0.5\n"))
    assert "starting with '#' as data (row 6)" in frame.attrs["notes"][0]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("steps;y\n500;0,5\n1.000;1,1\n", [["500", "0.5"], ["1000", "1.1"]]),
        ("a;b\n1,234;0,5\n2,345;NA\n", [["1.234", "0.5"], ["2.345", "NA"]]),
        ('steps,y\n500,0.5\n"1,000",1.1\n', [["500", "0.5"], ["1000", "1.1"]]),
        ('steps,y\n500,"0,5"\n1.000,"1,1"\n', [["500", "0.5"], ["1000", "1.1"]]),
        ("a;b\n007;1.042,5 ± 0,4\n8;87,5%\n", [["007", "1042.5 ± 0.4"], ["8", "87.5%"]]),
        ("a;b\n1.10;0,5\n1.100;1,5\n", [["1.10", "0,5"], ["1.100", "1,5"]]),
        ('hidden,ok\n"64,64",1\n"32,32",0\n', [["64,64", "1"], ["32,32", "0"]]),
        ("a;b\n1 500;0,5\n12 000,5;1\n", [["1500", "0.5"], ["12000.5", "1"]]),
        ("a;loss\nx;1.234\ny;2.345\n", [["x", "1.234"], ["y", "2.345"]]),
    ],
)
def test_a_file_has_one_decimal_mark(saved, content, expected):
    assert as_frame(saved(content)).to_numpy().tolist() == expected


@pytest.mark.parametrize("content", ["a;b\n500;1\n1.000;2\n", "a;b;c\n5;0,5;0.5\n1.000;1;1\n"])
def test_a_point_that_stays_in_doubt(saved, content):
    with pytest.raises(hs.InputError, match=r"'1\.000' in row 3"):
        as_frame(saved(content))


def test_a_column_name_that_occurs_twice(saved, tmp_path):
    assert list(hs.read(saved("lr,acc,lr\n1,0.5,1\n2,0.7,2\n", "a.csv"))) == ["lr", "acc"]
    assert list(hs.read(saved("lr,acc,lr\n1,0.5,3\n2,0.7,4\n", "b.csv"))) == ["lr", "acc", "lr"]
    joined = hs.read(tmp_path)
    assert list(joined) == ["lr", "acc", "lr", "file"]
    assert list(joined.iloc[3]) == [2, 0.7, 4, "b"]
    assert list(as_frame(pd.DataFrame([[1, 1]], columns=["lr", "lr"]))) == ["lr"]


@pytest.mark.parametrize(
    "last",
    [
        "Macro avg,0.85",
        "weighted avg,0.85",
        "Avg.,0.85",
        "mean ± std,0.85 ± 0.04",
        "Mean (SD),0.85",
        "ours,0.85 ± 0.04",
        ",0.85 ± 0.04",
    ],
)
@pytest.mark.parametrize("first", ["name", ""])
def test_a_last_row_that_is_the_mean(saved, first, last):
    rows = f"{first},acc\n0,0.81\n1,0.85\n2,0.89\n"
    frame = hs.read(saved(rows + last))
    assert list(frame["acc"]) == [0.81, 0.85, 0.89]
    assert frame.attrs["notes"][0].startswith("Left out 1 summary row")
    assert len(hs.read(saved(rows + last.replace("0.85", "0.61")))) == 4


def test_a_classification_report(saved):
    from sklearn.metrics import classification_report

    report = classification_report(list("aabbbc"), list("abbbcc"), output_dict=True)
    assert list(hs.read(saved(pd.DataFrame(report).T.to_csv()))["column 1"]) == ["a", "b", "c"]


def test_an_index_that_ends_in_the_mean_is_kept():
    frame = as_frame(pd.DataFrame({"acc": [0.8, 0.9, 0.85]}, index=[0, 1, "mean"]))
    assert list(without_any_summary_rows(frame, [])["acc"]) == [0.8, 0.9]


def test_names_of_summaries():
    assert all(map(is_summary_name, ["Average", "Mean", "Avg.", "Total", "std", "Average ⬆️"]))
    assert not any(map(is_summary_name, ["mean_pooling", "Maxwell", "MMLU", "", 0, None]))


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
