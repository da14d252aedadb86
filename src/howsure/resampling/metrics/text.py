"""Metrics of generated text. sacreBLEU, rouge-score and NLTK score each segment, once."""

import inspect
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from howsure.core.checks import check_choice, check_count, check_number
from howsure.core.errors import InputError, counted, listing
from howsure.core.extras import require
from howsure.core.notes import Caution
from howsure.core.parallel import through_joblib
from howsure.core.progress import progress_bar
from howsure.core.types import Floats
from howsure.data.metric_arrays import Inputs
from howsure.resampling.metrics import scripts
from howsure.resampling.metrics.values import END_WEIGHT, share
from howsure.resampling.statistic import Statistic, Summed

type References = Sequence[tuple[str, ...]]
type Scorer = Callable[[References, Sequence[Sequence[str]]], Any]

# Segments are scored this many at a time, so that their n-grams never fill the memory.
_BATCH = 50
_HIGHEST_ORDER = 32


def bleu(inputs: Inputs, options: Any = None, n_jobs: int | None = None) -> Statistic:
    """Corpus-level BLEU, from 0 to 100."""
    kind = require("sacrebleu.metrics", "text").BLEU
    settings = _settings("bleu", kind, options)
    found = scripts.unspaced_tokenizer([row[0] for row in inputs.shared[0]])
    if found and not (settings.get("tokenize") or settings.get("trg_lang") in kind._TOKENIZER_MAP):
        settings["tokenize"] = found
        inputs.notes.append(f"The text has no spaces between words, so the tokenizer is {found!r}.")
    check_choice("tokenize", settings.get("tokenize"), (None, *kind.TOKENIZERS))
    check_choice("smooth_method", settings.get("smooth_method", "exp"), kind.SMOOTH_DEFAULTS)
    forced = settings.pop("force", False)
    if not forced and any(sum(s.endswith(" .") for s in row) >= 100 for row in inputs.outputs):
        inputs.notes.append(
            Caution("Many segments end in ' .', as if tokenized. BLEU expects plain text.")
        )
    scorer, counts = _sacrebleu(inputs, kind, {**settings, "force": True}, n_jobs)

    order, length = scorer.max_ngram_order, max(counts[..., 1].mean(), 1)
    totals = np.maximum(length - np.arange(order), 0.5)
    pseudo = [[length, length, *(totals * right), *totals] for right in (0, 1)]
    return _corpus(counts, partial(_bleu, scorer), np.array(pseudo))


def chrf(inputs: Inputs, options: Any = None, n_jobs: int | None = None) -> Statistic:
    """Corpus-level chrF, from 0 to 100."""
    kind = require("sacrebleu.metrics", "text").CHRF
    scorer, counts = _sacrebleu(inputs, kind, _settings("chrf", kind, options), n_jobs)
    totals = np.maximum(counts[..., 1::3].mean(axis=(0, 1)), 0.5)
    pseudo = [np.outer(totals, [1, 1, right]).ravel() for right in (0, 1)]
    return _corpus(counts, partial(_chrf, scorer), np.array(pseudo))


def rouge(inputs: Inputs, name: str, options: Any = None, n_jobs: int | None = None) -> Statistic:
    """The mean over segments of the F-measure against the best reference, from 0 to 1."""
    require("rouge_score.rouge_scorer", "text")
    stem = _settings(name, lambda use_stemmer=False: None, options).get("use_stemmer", False)
    texts = [*(text for row in inputs.shared[0] for text in row), *np.concatenate(inputs.outputs)]
    if not all(
        word.isascii() for text in texts if not text.isascii() for word in scripts.words(text)
    ):
        inputs.notes.append("Letters outside ASCII count here; rouge-score's default drops them.")
    return share(_scored(inputs, partial(_rouge, name, stem), n_jobs))


def meteor(inputs: Inputs, options: Any = None, n_jobs: int | None = None) -> Statistic:
    """The mean over segments of NLTK's METEOR against the best reference, from 0 to 1."""
    settings = _settings("meteor", lambda alpha=0.9, beta=3.0, gamma=0.5: None, options)
    if max(settings.get("alpha", 0), settings.get("gamma", 0)) > 1:
        raise InputError("METEOR's alpha and gamma must lie between 0 and 1.")
    try:
        require("nltk.corpus", "text").wordnet.ensure_loaded()
        require("nltk", "text").sent_tokenize("")
    except LookupError:
        raise InputError(
            "METEOR needs NLTK's data for synonyms and for splitting sentences, which is not "
            "installed. Get it with: python -m nltk.downloader wordnet punkt_tab"
        ) from None
    return share(_scored(inputs, partial(_meteor, settings), n_jobs))


def _settings(name: str, takes: Callable[..., Any], options: Any) -> dict[str, Any]:
    """Check `options=` against the parameters of `takes`, and the types of their defaults."""
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"options={options!r} must be a dict, such as {{'lowercase': True}}.")
    known = {k: p.default for k, p in inspect.signature(takes).parameters.items()}
    known.pop("references", None)
    settings = dict(options or {})
    for key, value in settings.items():
        if key not in known:
            raise InputError(f"{name} has no option {key!r}. Choose from {listing(known, 20)}.")
        if isinstance(known[key], bool):
            check_choice(key, value, (True, False))
        elif key.endswith("order"):
            settings[key] = check_count(key, value, minimum=int(key != "word_order"))
            if value > _HIGHEST_ORDER:
                raise InputError(f"{key}={value} is past the limit of {_HIGHEST_ORDER}.")
        elif isinstance(known[key], int | float) or (key == "smooth_value" and value is not None):
            check_number(key, value, minimum=0)
    return settings


def _scored(inputs: Inputs, scorer: Scorer, n_jobs: int | None) -> Floats:
    """What `scorer` finds for every segment, shaped (system, segment, ...)."""
    (references,), parts = inputs.shared, []
    texts = {inputs.called(i): output for i, output in enumerate(inputs.outputs)}
    for name, segments in {"the truth": map("".join, references), **texts}.items():
        if blank := sum(not segment.strip() for segment in segments):
            inputs.notes.append(f"Scored {counted(blank, 'empty segment')} of {name} as such.")
    tasks = [
        partial(scorer, references[i : i + _BATCH], [row[i : i + _BATCH] for row in inputs.outputs])
        for i in range(0, len(references), _BATCH)
    ]
    with progress_bar("Scoring", len(references), "segments") as bar:
        for part in through_joblib(tasks, n_jobs):
            parts.append(np.array(part, float))
            bar.update(parts[-1].shape[1])
    return np.concatenate(parts, axis=1)


def _sacrebleu(
    inputs: Inputs, kind: type, settings: Mapping[str, Any], n_jobs: int | None
) -> tuple[Any, Floats]:
    try:
        scorer = kind(**settings)
    except (ImportError, RuntimeError, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"sacreBLEU cannot load this tokenizer: {cause}") from None
    counts = _scored(inputs, partial(_ngram_counts, kind, tuple(settings.items())), n_jobs)
    texts = [map("".join, inputs.shared[0]), *inputs.outputs]
    if len({unicodedata.is_normalized("NFC", "\n".join(text)) for text in texts}) > 1:
        inputs.notes.append(
            "Only some of the texts are in Unicode's composed form (NFC). As in sacreBLEU, an "
            "accented letter in one form does not match the same letter in another."
        )
    sizes = set(map(len, inputs.shared[0]))
    scorer.num_refs = sizes.pop() if len(sizes) == 1 else -1
    inputs.notes.append(f"sacreBLEU signature: {scorer.get_signature()}")
    return scorer, counts


@cache
def _scorer(kind: type, settings: tuple[tuple[str, Any], ...]) -> Any:
    """One for each process, as some tokenizers are slow to load and none can be pickled."""
    return kind(**dict(settings))


def _ngram_counts(
    kind: type, settings: Any, references: References, outputs: Sequence[Sequence[str]]
) -> list[list[list[int]]]:
    # These are the steps of `corpus_score`, which has no public way to give a segment's counts.
    scorer = _scorer(kind, settings)
    prepare, counts = scorer._preprocess_segment, []
    for truths, *texts in zip(references, *outputs, strict=True):
        known = scorer._extract_reference_info([prepare(truth) for truth in truths])
        found = {t: scorer._compute_segment_statistics(prepare(t), known) for t in set(texts)}
        counts.append([found[text] for text in texts])
    return list(map(list, zip(*counts, strict=True)))


def _corpus(counts: Floats, formula: Callable[[Floats], Floats], pseudo: Floats) -> Statistic:
    """A score of the whole corpus. The `pseudo` segments have the usual length."""
    return Summed(
        system_keys=counts.swapaxes(1, 2),
        bounds=(0.0, 100.0),
        prior=(END_WEIGHT, END_WEIGHT),
        pseudo_items="a segment that is all wrong and one that is all right",
        terms=counts.swapaxes(0, 1).reshape(counts.shape[1], -1),
        formula=formula,
        pseudo_terms=np.tile(pseudo, (len(counts), 1, 1)),
    )


def _bleu(scorer: Any, sums: Floats) -> Floats:
    """BLEU from both lengths, then the matches and the totals of each order of n-gram."""
    matches, totals = np.split(sums[..., 2:], 2, axis=-1)
    method, value, any_match = scorer.smooth_method, scorer.smooth_value, matches.any(axis=-1)
    value = scorer.SMOOTH_DEFAULTS[method] if value is None else value
    if method == "add-k":
        added = value * (np.arange(scorer.max_ngram_order) > 0)
        matches, totals = matches + added, totals + added
    elif method != "none":
        stand_in = value if method == "floor" else 0.5 ** np.cumsum(matches == 0, axis=-1)
        matches = np.where(matches == 0, stand_in, matches)
    logs = np.where(totals > 0, np.log(matches / totals), 0 if scorer.effective_order else -np.inf)
    orders = (totals > 0).sum(axis=-1) if scorer.effective_order else scorer.max_ngram_order
    brevity = np.minimum(1 - sums[..., 1] / sums[..., 0], 0)
    return np.where(any_match, 100 * np.exp(brevity + logs.sum(axis=-1) / orders), 0)


def _chrf(scorer: Any, sums: Floats) -> Floats:
    """chrF from the output's, the reference's and the matching n-grams of each order."""
    output, truth, matches = (sums[..., i::3] for i in range(3))
    precision, recall = matches / np.maximum(output, 1e-300), matches / np.maximum(truth, 1e-300)
    if not scorer.eps_smoothing:
        orders = np.maximum(((output > 0) & (truth > 0)).sum(axis=-1, keepdims=True), 1)
        precision, recall = (x.sum(axis=-1, keepdims=True) / orders for x in (precision, recall))
    weight = scorer.beta**2
    scores = (1 + weight) * precision * recall / np.maximum(weight * precision + recall, 1e-300)
    return 100 * scores.mean(axis=-1)


def _rouge(
    name: str, stem: bool, references: References, outputs: Sequence[Sequence[str]]
) -> list[list[float]]:
    from rouge_score.rouge_scorer import RougeScorer

    @cache
    def tokenize(text: str) -> list[str]:
        words = scripts.words(text)
        return [_stemmer().stem(w) if len(w) > 3 else w for w in words] if stem else words

    score = RougeScorer([name], tokenizer=SimpleNamespace(tokenize=tokenize)).score
    return [
        [max(score(truth, text)[name].fmeasure for truth in truths) for truths, text in pairs]
        for pairs in (zip(references, output, strict=True) for output in outputs)
    ]


def _meteor(
    settings: Mapping[str, float], references: References, outputs: Sequence[Sequence[str]]
) -> list[list[float]]:
    from nltk import word_tokenize
    from nltk.translate.meteor_score import meteor_score

    @cache
    def tokenize(text: str) -> list[str]:
        return word_tokenize(scripts.spaced(text))

    score = partial(meteor_score, stemmer=_stemmer(), wordnet=_wordnet(), **settings)
    return [
        [score(list(map(tokenize, truths)), tokenize(text)) for truths, text in pairs]
        for pairs in (zip(references, output, strict=True) for output in outputs)
    ]


@cache
def _stemmer() -> Any:
    from nltk.stem.porter import PorterStemmer

    return SimpleNamespace(stem=lru_cache(2**16)(PorterStemmer().stem))


@cache
def _wordnet() -> Any:
    from nltk.corpus import wordnet

    return SimpleNamespace(synsets=lru_cache(2**16)(wordnet.synsets))
