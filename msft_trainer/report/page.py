"""The shell that every report shares: one self-contained page, on which users' text stays text."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5cc7", "#8a7b1c")
"""Begins with Okabe and Ito's colours, which readers with colour blindness can tell apart."""
GRID_COLOUR = "#e9edf1"

_WIDTH = 110
_PLOT_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "msft-trainer",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def render(template: str, **context: Any) -> str:
    """Fill a file of `templates/`, which usually extends `base.html`."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, thousands="{:,}".format)
    return environment.get_template(template).render(**context)


def percent(share: float | None, digits: int = 0) -> str:
    if share is None:
        return "n/a"
    return f"{share:.{1 if 0 < share < 0.01 and not digits else digits}%}"


def wrapped(text: str, indent: str = "") -> list[str]:
    """A path or a flag stays on one line, so that it can be copied."""
    return textwrap.wrap(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def terminal_text(lines: Iterable[str]) -> str:
    """An escape sequence in a user's label must not drive the terminal."""
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match.group())[1:-1], line) for line in lines)


@contextmanager
def plot_style() -> Iterator[None]:
    """Draw inside this, so that a `$` in a user's label is not read as mathematics."""
    with matplotlib.rc_context(_PLOT_STYLE):  # type: ignore[arg-type]
        yield


def inline_svg(figure: Figure) -> Markup:
    """The figure as an element that scales to its container."""
    file = io.StringIO()
    with plot_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = file.getvalue()
    return Markup(re.sub(r' width="[^"]*" height="[^"]*"', ' role="img"', svg[svg.index("<svg") :], count=1))
