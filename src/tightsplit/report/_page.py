"""A report as plain records, and the one HTML file that they become."""

import base64
import html
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import __version__
from ..io._atomic import PathLike, atomic_write
from ._style import plain


class Fact(NamedTuple):
    """One figure at the top of a page."""

    value: str
    meaning: str


class Plot(NamedTuple):
    """A plot, and how to read it."""

    axes: Axes
    caption: str


@dataclass(frozen=True)
class Section:
    """Paragraphs, then a table whose first row is its header, then plots. A caution goes before them all.

    Its `points` are pairs of a topic and its sentences. If it is `folded`, the reader opens it with a click.
    """

    heading: str
    paragraphs: Sequence[str] = ()
    plots: Sequence[Plot] = ()
    table: Sequence[Sequence[object]] = ()
    caution: str = ""
    points: Sequence[tuple[str, str]] = ()
    folded: bool = False


@dataclass(frozen=True, repr=False)
class Page:
    """A report. `save` it, or leave it as the last value of a notebook cell.

    Attributes:
        title: What it is about.
        answer: The outcome in one sentence.
        facts: The few figures that matter most.
        points: The rest of the answer, as pairs of a topic and its sentences.
        sections: The evidence.
        alarming: Whether the answer is bad news.
    """

    title: str
    answer: str
    facts: Sequence[Fact]
    points: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    alarming: bool = False

    def to_html(self) -> str:
        """The whole page, plots included."""
        environment = Environment(autoescape=True, undefined=StrictUndefined, finalize=_as_text)
        template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
        return template.render(page=self, image=_image, version=__version__)

    def save(self, path: PathLike) -> None:
        """Write the page to one HTML file, which is complete or not there.

        Args:
            path: Where to write it.
        """
        content = self.to_html().encode()
        with atomic_write(path) as stream:
            stream.write(content)

    def __repr__(self) -> str:
        return f"<Page: {plain(self.answer)}>"

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        height = 50 if self.sections else 42
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:{height}em;border:0"></iframe>'


def _as_text(value: object) -> object:
    return value if isinstance(value, Markup) else plain(value)  # a macro's output is escaped already


def _image(axes: Axes) -> str:
    """The plot as the address of an SVG image. The browser sets its text, so that any script shows."""
    buffer, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tightsplit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
