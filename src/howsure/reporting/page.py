"""One self-contained HTML page. Everything that a user wrote is escaped."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
html { color: #1a1a1a; background: #fff; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 62rem; margin: 0 auto; padding: 1rem; }
h1, p, li, pre { overflow-wrap: anywhere; }
h1 { font-size: clamp(1.05rem, 3vw, 1.4rem); line-height: 1.3; border-left: 5px solid #0072b2;
  padding-left: 0.8rem; }
h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid #ccc; break-after: avoid; }
table { font-size: 0.9rem; }
td:first-child, th { white-space: normal !important; }
div:has(> table) { max-height: 85vh; }
td:first-child, th:first-child { min-width: 9em; overflow-wrap: anywhere; }
thead { border-bottom: 1px solid #444; }
tbody tr:nth-child(even) { background: #f3f5f7; }
img { display: block; max-width: 100%; height: auto; margin: 1rem 0; }
pre { white-space: pre-wrap; background: #f3f5f7; padding: 0.7rem; font-size: 0.85rem; }
tr, img, pre { break-inside: avoid; }
@media (max-width: 40rem) {
  body { padding: 0.5rem; }
  table { font-size: 0.68rem; }
  th { font-size: 0.5rem; font-weight: normal; }
  td:first-child, th:first-child { min-width: 4em; }
  td, th { padding: 0.2em 0.25em !important; }
  td { white-space: normal !important; }
  .long tr { display: flex; flex-wrap: wrap; align-items: end; }
  .long, .long thead, .long tbody { display: block; }
  .long tr > * { flex: 1 1 0; min-width: 0; overflow-wrap: anywhere;
    padding: 0.2em 2px !important; }
  .long td + td + td { border-left: 1px solid #ddd; }
  .long tr > :first-child { flex-basis: 100%; }
}
@media print {
  html { font-size: 10pt; }
  body { max-width: none; padding: 0; }
  div { overflow: visible !important; max-height: none !important; }
  td:first-child, th:first-child { white-space: normal !important; overflow-wrap: anywhere; }
}
"""


def page(headline: str, sections: Mapping[str, Sequence[str]]) -> str:
    """The page, from each section's HTML fragments. Empty sections are left out."""
    body = "".join(
        f"<section><h2>{escape(title)}</h2>\n{'\n'.join(parts)}</section>\n"
        for title, parts in sections.items()
        if parts
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
        f"<title>{escape(headline)}</title>\n<style>{_STYLE}</style></head>\n"
        f"<body><main><h1>{escape(headline)}</h1>\n{body}</main></body></html>\n"
    )


def image(figure: "Figure", description: str) -> str:
    """A figure as an embedded picture, sharp enough to print. The figure is closed."""
    import matplotlib.pyplot as plt

    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=170, metadata={"Software": None})
    plt.close(figure)
    data, width = base64.b64encode(content.getvalue()).decode(), round(figure.get_figwidth() * 100)
    return f'<img alt="{escape(description)}" width="{width}" src="data:image/png;base64,{data}">'


def bullets(sentences: Sequence[str]) -> str:
    """A list."""
    return f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in sentences)}</ul>"


def code(text: str) -> str:
    """Text to copy."""
    return f"<pre>{escape(text)}</pre>"
