"""A result as text and as HTML."""

import textwrap
from html import escape

import pandas as pd

from bayesresid.cohort import Cohort

#: A paragraph, or a table with its title.
type Section = str | tuple[str, pd.DataFrame]
INTERVAL = ["estimate", "lower", "upper"]


class Printed:
    """What shows its `sections`, as text in a terminal and as HTML in a notebook."""

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.sections())

    def _repr_html_(self) -> str:
        return as_html(self.sections())


def number(value: float) -> str:
    """Three significant digits, and no exponent for sizes that people read without one.

    >>> number(0.5), number(999.7)
    ('0.500', '1,000')
    """
    if 999.5 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.3g}".removesuffix(".")


def with_unit(time: float, cohort: Cohort) -> str:
    unit = (cohort.unit or "").removesuffix("s" * bool(time == 1))
    return f"{time:,.{'0f' if time >= 1000 else '4g'}} {unit}".strip()


def per_unit(cohort: Cohort) -> str:
    return f"per {cohort.unit.removesuffix('s') if cohort.unit else 'unit of time'}"


def in_unit(unit: str | None) -> str:
    """What follows the name of an axis or a table of times."""
    return f" ({unit})" if unit else ""


def shortened(label: str, width: int) -> str:
    return label if len(label) <= width else f"{label[: width - 1]}…"


def by_labels(table: pd.DataFrame) -> pd.DataFrame:
    """With every column but the interval's as the index."""
    labels = [name for name in table if name not in INTERVAL]
    return table.set_index(labels) if labels else table.set_axis([""])


def group_name(group: str, by: tuple[str, ...]) -> str:
    """A group's label, with its column's name if the label is a bare code.

    >>> group_name("1", ("arm",)), group_name("placebo", ("arm",))
    ('arm 1', 'placebo')
    """
    bare = not any(map(str.isalpha, group)) or group in ("True", "False")
    return f"{', '.join(by)} {group}" if bare else group


def as_text(sections: list[Section]) -> str:
    blocks = []
    for section in sections:
        if isinstance(section, str):
            blocks.append(textwrap.fill(section, 100, break_on_hyphens=False))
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
