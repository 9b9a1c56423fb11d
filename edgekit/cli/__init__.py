"""The `edgekit` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import os
import sys
from typing import Annotated

import typer

from edgekit_runtime.errors import CheckFailed, Error

from .compare import compare
from .detect import detect
from .evaluate import evaluate
from .export import export
from .learn import learn
from .messages import show_log
from .profile import profile
from .train import train

app = typer.Typer(
    context_settings={"max_content_width": 110},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("export")(export)
app.command("detect")(detect)
app.command("profile")(profile)
app.command("compare")(compare)
app.command("eval")(evaluate)
app.command("train")(train)
app.command("learn")(learn)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("edgekit-tta"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Fast object detectors on ordinary CPUs that adapt to the scene."""


def main() -> None:
    """Exit status: 0 done, 1 a gate or check failed, 2 bad input."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin on the engines' cores
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = show_log()
    try:
        app(prog_name="edgekit")
    except (Error, OSError) as error:
        log.error("%s", " ".join(str(error).splitlines()))
        sys.exit(1 if isinstance(error, CheckFailed) else 2)
