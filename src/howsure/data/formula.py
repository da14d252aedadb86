"""lme4's formulas, as terms. formulaic parses them, and nothing is evaluated here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import formulaic
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Token

from howsure.core.errors import InputError
from howsure.data.expressions import quoted

# The variables that a term multiplies, each an expression. The intercept has none.
type Term = tuple[str, ...]

LONGEST_FORMULA = 20_000
# Each * can double the number of terms.
MOST_CROSSINGS = 12
HIGHEST_ORDER = 3
_PLACEHOLDER = "_grouped_{}_"
_CARET = re.compile(r"(`[^`]*`)|\^")


@dataclass(frozen=True)
class GroupedTerms:
    """`(terms | factors)`: effects that differ between the factors' levels."""

    terms: tuple[Term, ...]
    factors: Term
    correlated: bool


@dataclass(frozen=True)
class ParsedFormula:
    """`outcome ~ fixed + (terms | factors) + offset(...)`."""

    outcome: str
    fixed: tuple[Term, ...]
    grouped: tuple[GroupedTerms, ...]
    offsets: tuple[str, ...]


def parse_formula(text: object) -> ParsedFormula:
    """Split a formula into its outcome, fixed terms, grouped terms and offsets."""
    if not isinstance(text, str) or "~" not in text:
        raise InputError(
            "The formula comes first, and is text such as 'accuracy ~ arch + (1 | seed)'."
        )
    tilde = next((t for t in _tokens(text) if _is_operator(t, "~")), None)
    if tilde is None:
        raise InputError(f"The formula {text!r} needs a ~ between the outcome and its terms.")
    place = text.index("~", tilde.source_start)
    outcomes = parse_terms(text[:place], intercept=False)
    if len(outcomes) != 1 or len(outcomes[0]) != 1:
        raise InputError(
            f"The formula needs one outcome before the ~, not {text[:place].strip()!r}. Put a name "
            "with spaces or signs in backticks, as in `val/acc`, and arithmetic in I(...)."
        )
    rest, grouped = _without_grouped(text[place + 1 :])
    fixed, offsets, kept = [], [], []
    for term in parse_terms(rest):
        if len(term) > 1 and any(name in grouped or name.startswith("offset(") for name in term):
            raise InputError("A term in brackets with |, or an offset, can only be added with +.")
        if term and term[0] in grouped:
            kept += grouped[term[0]]
        elif term and term[0].startswith("offset("):
            offsets.append(term[0])
        else:
            fixed.append(term)
    if not fixed:
        raise InputError("The formula needs an intercept, or a term outside the brackets.")
    return ParsedFormula(outcomes[0][0], tuple(fixed), tuple(kept), tuple(offsets))


def parse_terms(text: str, *, intercept: bool = True) -> tuple[Term, ...]:
    """The terms of one side of a formula, those of the lowest order first."""
    # Inside I(...), Python would take R's ^ for another operator.
    text = _CARET.sub(lambda found: found[1] or "**", text)
    _check_size(text)
    parser = DefaultFormulaParser(include_intercept=intercept, feature_flags=set())
    try:
        terms = formulaic.Formula(text, _parser=parser)
    except Exception as error:
        # On malformed text, the parser raises many kinds of error beside its own.
        raise _unreadable(text, error) from None
    return tuple(
        tuple(
            quoted(factor.expr) if factor.eval_method.value == "lookup" else factor.expr
            for factor in term.factors
            if (factor.expr, factor.eval_method.value) != ("1", "literal")
        )
        for term in terms
    )


def _without_grouped(text: str) -> tuple[str, dict[str, list[GroupedTerms]]]:
    """The text with a name in place of each `(terms | factors)`, and what those names stand for."""
    grouped: dict[str, list[GroupedTerms]] = {}
    for start, bar, end in reversed(list(_bar_brackets(text))):
        correlated = not text.startswith("||", bar)
        terms = parse_terms(text[start + 1 : bar])
        factors = parse_terms(text[bar + 1 + (not correlated) : end], intercept=False)
        if not terms or not factors or not all(factors):
            raise InputError(
                f"{text[start : end + 1]} needs a term before the | and a column after it, as in "
                "(1 | seed)."
            )
        name = _PLACEHOLDER.format(len(grouped))
        grouped[name] = [GroupedTerms(terms, factor, correlated) for factor in factors]
        text = f"{text[:start]} {name} {text[end + 1 :]}"
    return text, grouped


def _bar_brackets(text: str) -> Iterator[tuple[int, int, int]]:
    """The places of the opening bracket, the bar and the closing bracket of each grouped term."""
    depth, start, bar = 0, 0, None
    for token in _tokens(text):
        place = token.source_start or 0
        if token.kind is Token.Kind.CONTEXT:
            depth += 1 if token.token in "([" else -1
            if depth == 1 and token.token == "(":
                start = place
            elif depth == 0 and bar is not None:
                yield start, bar, place
                bar = None
        elif _is_operator(token, "|"):
            if depth != 1 or bar is not None:
                raise InputError("Each | needs brackets of its own, as in (1 | seed) + (1 | fold).")
            bar = text.index("|", place)


def _tokens(text: str) -> list[Token]:
    if len(text) > LONGEST_FORMULA:
        raise InputError(f"The formula is past the limit of {LONGEST_FORMULA:,} characters.")
    try:
        return list(tokenize(text))
    except FormulaicError as error:
        raise _unreadable(text, error) from None


def _is_operator(token: Token, symbol: str) -> bool:
    return token.kind is Token.Kind.OPERATOR and symbol in token.token


def _check_size(text: str) -> None:
    tokens = _tokens(text)
    powers = [b.token for a, b in pairwise(tokens) if _is_operator(a, "**")]
    allowed = map(str, range(1, HIGHEST_ORDER + 1))
    if not set(powers) <= set(allowed) or len(powers) > MOST_CROSSINGS:
        raise InputError(
            f"Outside I(...), ^ crosses terms, up to the order {HIGHEST_ORDER}. For a power of a "
            "column, write I(x^2)."
        )
    if sum(_is_operator(token, "*") for token in tokens) > MOST_CROSSINGS:
        raise InputError(f"The formula is past the limit of {MOST_CROSSINGS} crossings with *.")


def _unreadable(text: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(
        f"The formula cannot be read at {text.strip()[:200]!r}: {cause[:200]} Put a name with "
        "spaces or signs in backticks, as in `Model Size`."
    )
