"""The `president` command. Each command imports what it needs itself, so that help is quick."""

import functools
import io
import sys
import threading
import warnings
from typing import Annotated

import typer

from president_env.cli import checking, learning, measuring, playing, uecda
from president_env.errors import PresidentError, reason
from president_env.stopping import signals_as_ctrl_c
from president_env.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # agents' options are in square brackets
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    learning.train,
    learning.export,
    learning.exploit,
    measuring.arena,
    measuring.compare,
    measuring.benchmark,
    measuring.tips,
    playing.serve,
    playing.play,
    playing.replay,
    playing.advise,
    playing.rules,
    checking.compile,
    checking.bench,
    checking.soak,
):
    app.command(short_help=command.__doc__)(command)
app.add_typer(uecda.app, name="uecda", help=uecda.HELP)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _president(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, measure and play agents for the card game President."""


def _report_thread(failure: threading.ExceptHookArgs) -> None:
    """Report a thread's error, unless TensorBoard's writer hands it on to the main thread."""
    if not issubclass(failure.exc_type, OSError):
        threading.__excepthook__(failure)


def main() -> None:
    """Run the command. Bad input ends it with one line and no traceback."""
    threading.excepthook = _report_thread
    sys.path.append("")  # for "module:Class"; last, so that no user's file shadows a library
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # others lack the suit signs
    try:
        with signals_as_ctrl_c(), warnings.catch_warnings():
            once = functools.cache(lambda text: print(f"Warning: {text}", file=sys.stderr))
            warnings.showwarning = lambda text, *_: once(str(text))
            app(prog_name="president")
    except (PresidentError, MemoryError) as error:
        sys.exit(f"Error: {reason(error)}")
