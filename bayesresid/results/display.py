"""A result as text and as HTML."""

import textwrap
from html import escape

import pandas as pd

#: A paragraph, or a table with its title.
type Section = str | tuple[str, pd.DataFrame]


def number(value: float) -> str:
    """Three significant digits, and no exponent for sizes that people read without one."""
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.3g}".removesuffix(".")


def as_text(sections: list[Section]) -> str:
    blocks = []
    for section in sections:
        if isinstance(section, str):
            blocks.append(textwrap.fill(section, 100))
        else:
            title, table = section
            body = _unnamed(table).to_string(float_format=number, na_rep="-")
            blocks.append(f"{textwrap.fill(title, 100)}\n{textwrap.indent(body, '  ')}")
    return "\n\n".join(blocks)


def as_html(sections: list[Section]) -> str:
    blocks = []
    for section in sections:
        if isinstance(section, str):
            blocks.append(f"<p>{escape(section)}</p>")
        else:
            title, table = section
            body = _unnamed(table).to_html(float_format=number, na_rep="–", border=0)
            blocks.append(f"<p><strong>{escape(title)}</strong></p>\n{body}")
    # The classes keep a notebook from reading a user's dollar signs as mathematics.
    return '<div class="bayesresid tex2jax_ignore mathjax_ignore">\n{}\n</div>'.format(
        "\n".join(blocks)
    )


def _unnamed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename_axis([None] * table.index.nlevels)
