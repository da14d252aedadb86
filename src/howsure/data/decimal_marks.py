"""Whether a point or a comma marks the decimals, in a column or in a whole file."""

from pathlib import Path

import pandas as pd

from howsure.core.errors import InputError

# For each decimal mark, the mark between thousands.
THOUSANDS = {".": ",", ",": "."}
PLUS_MINUS = r"±|\+/?-|\\pm"
# "0,5", "87,5%" and "1.042,5" are numbers, while "64,64" could be a list.
_SURELY_A_DECIMAL_COMMA = r"^[-+]?0,\d|,\d+ ?%|\.\d{3},\d"
# Many countries that write a decimal comma put a space between thousands.
_SPACE = "[ \N{NARROW NO-BREAK SPACE}]"
_SPACED_THOUSANDS = rf"[-+]?[1-9]\d{{0,2}}(?:{_SPACE}\d{{3}})+(?:,\d+)?"


def possible_marks(cells: pd.Series) -> set[str]:
    """The decimal marks under which all the numbers in a column of text are well formed.

    "0,5" allows the comma, "1,042.5" the point, and "500" or "1,234" both. A column that holds
    "0,5" and "0.5" allows neither.
    """
    marked = _marked_numbers(cells)
    return {mark for mark in THOUSANDS if _allows(marked, mark)}


def with_plain_points(cells: pd.Series, mark: str) -> pd.Series:
    """Rewrite the numbers of a column that has this decimal mark, as a program writes them."""
    plain = cells.str.replace(THOUSANDS[mark], "", regex=False).str.replace(mark, ".", regex=False)
    return cells.mask(_is_number(cells), plain)


def with_one_decimal_mark(table: pd.DataFrame, path: Path, separator: str) -> pd.DataFrame:
    """Decide a file's decimal mark from all its cells, and write its numbers with plain points.

    Where the cells do not decide it, each column is judged alone when it is used. That would read
    "1.000" as 1, so such a cell is refused here if the file also suggests 1000.
    """
    columns = [column for _, column in table.items()]
    has_commas = any(column.str.contains(",", regex=False).any() for column in columns)
    if not has_commas and separator != ";":
        return table
    numbers = {i: column for i, column in enumerate(columns) if _has_marked_numbers(column)}
    allowed = {i: possible_marks(column) for i, column in numbers.items()}
    point_columns = [numbers[i] for i in numbers if allowed[i] == {"."}]
    comma_columns = [numbers[i] for i in numbers if allowed[i] == {","}]
    open_columns = [numbers[i] for i in numbers if allowed[i] == {".", ","}]

    # Among values that commas separate, "64,64" is more likely a list than a number.
    sure_comma = any(column.str.contains(_SURELY_A_DECIMAL_COMMA).any() for column in comma_columns)
    shows_comma = sure_comma or (bool(comma_columns) and separator != ",")
    if bool(point_columns) == shows_comma:
        for column in open_columns:
            among_whole_numbers = separator == ";" and column.str.fullmatch(r"\d+").any()
            if comma_columns or among_whole_numbers:
                _refuse_points(column, path)
        return table

    mark = "," if shows_comma else "."
    table = table.copy()
    for i, column in numbers.items():
        if mark in allowed[i]:
            table.isetitem(i, with_plain_points(column, mark).array)
    for i, column in enumerate(columns if shows_comma else ()):
        spaced = column.str.fullmatch(_SPACED_THOUSANDS, na=False)
        if spaced.any():
            plain = column.str.replace(_SPACE, "", regex=True).str.replace(",", ".", regex=False)
            table.isetitem(i, table.iloc[:, i].mask(spaced, plain).array)
    return table


def _refuse_points(column: pd.Series, path: Path) -> None:
    marked = _marked_numbers(column)
    doubtful = marked[marked.str.contains(".", regex=False)]
    if not doubtful.empty:
        raise InputError(
            f"Column {column.name!r} of {path} has {doubtful.iloc[0]!r} in row "
            f"{doubtful.index[0]}, whose point could mark thousands or decimals. Write the file "
            "with decimal points, commas between the values and no marks between thousands."
        )


def _cell_pattern(digits: str) -> str:
    """A cell with a number that has such digits, and perhaps a sign, a unit and a spread."""
    number = rf"(?:{digits})(?:[eE][-+]?\d+)?[ %$*\\]*"
    return rf"[ $*']*[-+−]?{number}(?:(?:{PLUS_MINUS})[ $*]*{number})?"


def _is_number(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(_cell_pattern(r"[\d.,]*\d[.,]?"), na=False)


def _has_marked_numbers(cells: pd.Series) -> bool:
    """Whether there is a point or a comma, and most of the cells with a digit are numbers."""
    if not cells.str.contains("[.,]").any():
        return False
    return bool(_is_number(cells).sum() > cells.str.contains(r"\d", na=False).sum() / 2)


def _marked_numbers(cells: pd.Series) -> pd.Series:
    marked = cells[cells.str.contains("[.,]", na=False)]
    return marked[_is_number(marked)]


def _allows(marked: pd.Series, mark: str) -> bool:
    decimal, thousands = f"[{mark}]", f"[{THOUSANDS[mark]}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    if not marked.str.fullmatch(_cell_pattern(rf"{whole}(?:{decimal}\d*)?|{decimal}\d+")).all():
        return False
    # "1,234" under "0.81" may be a slip of the finger. Beside "1,042.5" it is not.
    grouped = marked[marked.str.contains(thousands)]
    shows_grouping = grouped.str.contains(rf"{thousands}\d{{3}}[.,]").any()
    return bool(grouped.empty or shows_grouping or not marked.str.contains(decimal).any())
