"""Splitting text into words, also in scripts that are written without spaces."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

from howsure.core.extras import require

_KANA = r"\p{Hiragana}\p{Katakana}"
_UNSPACED = rf"\p{{Han}}{_KANA}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}\p{{Tibetan}}"


@cache
def _pattern(source: str) -> Any:
    return require("regex", "text").compile(f"(?V1){source}")


def spaced(text: str) -> str:
    """Put spaces around each character, with its marks, of a script that has none between words."""
    if text.isascii():
        return text
    return _pattern(rf"[{_UNSPACED}]\p{{M}}*").sub(r" \g<0> ", unicodedata.normalize("NFC", text))


def words(text: str) -> list[str]:
    """Runs of letters and digits, in lower case. For ASCII, these are rouge-score's own tokens."""
    return _pattern(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*").findall(spaced(text.lower()))


def unspaced_tokenizer(segments: Sequence[str]) -> str | None:
    """sacreBLEU's tokenizer for text whose words its default cannot find; None for other text."""
    text = " ".join(segments)
    if text.isascii():
        return None
    unspaced, han, kana, letters = (
        sum(map(len, _pattern(f"[{scripts}]+").findall(text)))
        for scripts in (_UNSPACED, r"\p{Han}", _KANA, r"\p{L}\p{M}")
    )
    # Where spaces are frequent, somebody has already split the text into words.
    runs = len(_pattern(f"[{_UNSPACED}][^ ]*").findall(text))
    if unspaced < 0.2 * letters or not unspaced or unspaced < (2 if han else 5) * runs:
        return None
    return "zh" if han > 0.8 * unspaced and kana < 0.05 * unspaced else "char"
