"""The command line: it parses arguments and prints. Heavy imports are inside each command."""

import atexit
import gc
import io
import signal
import sys
import warnings
from typing import Annotated

import typer

from llpbench import __version__
from llpbench.cli import catalogue, experiments, models, rates
from llpbench.errors import InputError

app = typer.Typer(
    help="Learning from label proportions: run benchmarks, or fit a model to your own bags.",
    epilog="Start with: llpbench run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(experiments.run)
app.command()(experiments.report)
app.command()(experiments.check)
app.command()(models.fit)
app.command()(models.predict)
app.command()(rates.rates)
app.command()(models.example)
app.command("list")(catalogue.list_)
app.command()(catalogue.fetch)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"llpbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _say(message: str) -> None:
    from llpbench.console import say

    say(message)


def main() -> None:
    """Exit with 0 when done, 1 if a job, a check or a write failed, and 2 on bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is like Ctrl-C
    gc.set_threshold(200_000)  # the libraries' imports would set off hundreds of collections
    atexit.register(gc.freeze)  # a last collection over all the libraries would take 0.4 s
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
            app()
    except (InputError, OSError) as error:
        _say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
