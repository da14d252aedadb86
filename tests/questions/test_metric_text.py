"""The text metrics against sacreBLEU, rouge-score and NLTK."""

import sys
from functools import partial
from itertools import pairwise

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF
from support import public_data

import howsure as hs
from howsure.data.formats.lines import read_lines

quick = partial(hs.metric, resamples=200)

FIRST = [
    "The trains are running late again today.",
    "She bought two large apples, and a pear.",
    "Nobody had expected the bridge to open in 2019.",
    "Please close the door.",
    "We walked home along the river after dark.",
]
SECOND = [
    "Trains run late once more today.",
    "She purchased a pear and two big apples.",
    "The bridge opened in 2019, to everyone's surprise.",
    "Shut the door, please.",
    "After dark we went home by the river.",
]
OUTPUT = [
    "the trains run late again today.",
    "She bought two big apples and a pear.",
    "No one expected the bridge to open in 2019.",
    "",
    "We were walking home along the river.",
]


def estimate(*arguments, **options):
    return quick(*arguments, **options).confidence().estimate


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bleu", {}),
        ("bleu", {"lowercase": True, "tokenize": "intl"}),
        ("bleu", {"smooth_method": "add-k", "max_ngram_order": 2}),
        ("chrf", {}),
        ("chrf", {"word_order": 2, "beta": 1, "whitespace": True}),
    ],
)
@pytest.mark.parametrize("references", [[FIRST], [FIRST, SECOND], [FIRST, [None, *SECOND[1:]]]])
def test_score_and_signature_are_sacrebleus(name, options, references):
    scorer = {"bleu": BLEU, "chrf": CHRF}[name](**options)
    result = quick(name, references, OUTPUT, options=options)
    assert result.confidence().estimate == pytest.approx(
        scorer.corpus_score(OUTPUT, references).score
    )
    assert f"sacreBLEU signature: {scorer.get_signature()}" in result.notes
    assert "Scored 1 empty segment of the last array as such." in result.notes


SEGMENT = st.lists(st.sampled_from(["a", "b", "cc", "."]), max_size=6).map(" ".join)


@given(
    st.lists(st.tuples(SEGMENT, SEGMENT), min_size=2, max_size=4),
    st.sampled_from(["none", "floor", "add-k", "exp"]),
    st.booleans(),
)
def test_short_segments_are_smoothed_as_in_sacrebleu(pairs, smoothing, flag):
    references, outputs = map(list, zip(*pairs, strict=True))
    for name, kind, options in [
        ("bleu", BLEU, {"smooth_method": smoothing, "effective_order": flag}),
        ("chrf", CHRF, {"eps_smoothing": flag}),
    ]:
        interval = quick(name, references, outputs, options=options).confidence()
        expected = kind(**options).corpus_score(outputs, [references]).score
        assert interval.estimate == pytest.approx(expected, abs=1e-9)
        assert 0 <= interval.lower < interval.upper <= 100


def test_mixed_unicode_forms_are_noted():
    assert "composed form" in quick("chrf", ["sp\u00e4t"] * 2, ["spa\u0308t"] * 2).notes[0]


def test_references_may_be_listed_by_segment():
    by_segment = [[a, b] for a, b in zip(FIRST, SECOND, strict=True)]
    assert estimate("bleu", by_segment, OUTPUT) == estimate("bleu", [FIRST, SECOND], OUTPUT)
    assert estimate("bleu", [[line] for line in FIRST], OUTPUT) == estimate("bleu", FIRST, OUTPUT)


@pytest.mark.parametrize("name", ["rouge1", "rouge2", "rougeL"])
@pytest.mark.parametrize("stem", [False, True])
def test_rouge_is_the_mean_of_rouge_scores(name, stem):
    scorer = RougeScorer([name], use_stemmer=stem)
    scores = [
        scorer.score_multi(r, o)[name].fmeasure for *r, o in zip(FIRST, SECOND, OUTPUT, strict=True)
    ]
    found = estimate(name, [FIRST, SECOND], OUTPUT, options={"use_stemmer": stem})
    assert found == pytest.approx(np.mean(scores))


@pytest.mark.parametrize(
    ("reference", "output"),
    [
        ("今天的火车又晚点了很久", "今天的火车又晚点了一会"),
        ("今日は電車がまた遅れています", "今日は電車がまた遅れました"),
        ("วันนี้รถไฟมาสายอีกแล้วครับ", "วันนี้รถไฟมาสายอีกครั้ง"),
        (
            "поезд сегодня снова опаздывает на целый час",
            "поезд сегодня снова опаздывает на целый день",
        ),
        ("आज ट्रेन फिर से देर से चल रही है", "आज ट्रेन फिर से देर से आई है"),
        ("القطار متأخر مرة أخرى هذا الصباح الباكر", "القطار متأخر مرة أخرى هذا الصباح أيضا"),
    ],
)
@pytest.mark.parametrize(("name", "top"), [("bleu", 100), ("chrf", 100), ("rouge2", 1)])
def test_any_script_scores_sensibly(name, top, reference, output):
    result = quick(name, [reference] * 3, {"same": [reference] * 3, "close": [output] * 3})
    assert result.confidence(label="same").estimate == pytest.approx(top)
    assert 0.4 * top < result.confidence(label="close").estimate < 0.95 * top


def test_meteor_equals_nltks():
    try:
        nltk.corpus.wordnet.ensure_loaded()
        nltk.sent_tokenize("")
    except LookupError:
        pytest.skip("NLTK's wordnet and punkt_tab are not installed")
    words = nltk.word_tokenize
    # Each text has two sentences, and the first one's full stop is a word of its own.
    truth, output = ([f"{a} {b}" for a, b in pairwise(side)] for side in (FIRST, OUTPUT))
    scores = [meteor_score([words(r)], words(o)) for r, o in zip(truth, output, strict=True)]
    assert estimate("meteor", truth, output) == pytest.approx(np.mean(scores))
    assert estimate("meteor", ["car"] * 2, ["auto"] * 2) == 0.5


def test_meteor_without_wordnet_says_how_to_get_it(monkeypatch):
    absent = nltk.corpus.LazyCorpusLoader("wordnet", nltk.corpus.WordNetCorpusReader, None)
    monkeypatch.setitem(vars(nltk.corpus), "wordnet", absent)
    monkeypatch.setattr(nltk.data, "path", [])
    with pytest.raises(hs.InputError, match=r"python -m nltk\.downloader wordnet"):
        quick("meteor", FIRST, OUTPUT)


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sacrebleu.metrics", None)
    with pytest.raises(hs.InputError, match=r'pip install "\.\[text\]"'):
        quick("bleu", FIRST, OUTPUT)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((FIRST, {"short": OUTPUT[1:]}), {}, "the truth has 5 and system 'short' has 4"),
        (([FIRST, SECOND[1:]], OUTPUT), {}, "2 sets of references have 4, 5 segments"),
        ((FIRST, [line.split() for line in OUTPUT]), {}, "as a string"),
        ((FIRST, [None, *OUTPUT[1:]]), {}, "1 empty"),
        ((FIRST[0], OUTPUT[0]), {}, "cannot be read as a text file"),
        ((FIRST, OUTPUT), {"tokenise": "zh"}, "no option 'tokenise'"),
        ((FIRST, OUTPUT), {"tokenize": "words"}, "tokenize='words' is not known"),
        ((FIRST, OUTPUT), {"max_ngram_order": 0}, "at least 1"),
    ],
)
def test_bad_text_is_named(arguments, options, message):
    with pytest.raises(hs.InputError, match=message):
        quick("bleu", *arguments, options=options)


@given(st.binary(max_size=60) | st.text("a \n\r\x0c\u2028\ufeff").map(str.encode))
def test_a_file_has_as_many_segments_as_lines(tmp_path, content):
    (path := tmp_path / "lines.txt").write_bytes(content + b"x\n")
    try:
        assert len(read_lines(path)) == content.count(b"\n") + 1
    except hs.InputError as error:
        assert "UTF-8" in str(error)


def test_published_wmt17_scores():
    folder = public_data("wmt17_en_de")
    names = "LIUM-NMT.4900", "online-B.0", "online-A.0"
    systems = {name[:8]: folder / f"newstest2017.{name}.en-de" for name in names}
    result = hs.metric("bleu", folder / "reference.de", systems)
    scores = [round(result.confidence(label=label).estimate, 1) for label in systems]
    assert scores == [26.6, 26.7, 20.8]
    # The published margins come from 1,000 resamples, and are rounded.
    margin = result.confidence(label="LIUM-NMT", method="percentile").width / 2
    assert margin == pytest.approx(0.6, abs=0.1)
    assert result.compare("LIUM-NMT", "online-B").verdict == "unclear"
    assert result.compare("LIUM-NMT", "online-A").verdict == "better"
    chrf = hs.metric("chrf", folder / "reference.de", systems["LIUM-NMT"]).confidence()
    assert (chrf.estimate, chrf.width / 2) == pytest.approx((55.9, 0.5), abs=0.07)
