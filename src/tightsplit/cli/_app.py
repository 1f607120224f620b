"""The list of commands."""

from typing import Annotated

import typer

from .. import __version__
from ._audit import audit
from ._demo import demo
from ._fit import fit
from ._forecast import forecast
from ._monitor import monitor
from ._plan import plan
from ._predict import predict
from ._recalibrate import recalibrate
from ._reproduce import reproduce
from ._select import select
from ._terminal import say
from ._theory import theory

app = typer.Typer(
    name="tightsplit",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts in half the time, and never reads users' text as markup
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"tightsplit {__version__}")
        raise typer.Exit


@app.callback()
def _tightsplit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """The shortest prediction intervals that keep the conformal coverage guarantee."""


# One line a command, in the order of the help page.
app.command()(demo)
app.command()(plan)
app.command()(fit)
app.command()(predict)
app.command()(select)
app.command()(recalibrate)
app.command()(audit)
app.command()(monitor)
app.command()(forecast)
app.command()(theory)
app.command()(reproduce)
