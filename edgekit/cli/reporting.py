"""Shows and writes a profile or a comparison."""

import logging
from pathlib import Path

import typer

from edgekit_profiles.page import render_page
from edgekit_profiles.summary import Summary
from edgekit_runtime.atomic import write_file

from .messages import say
from .terminal import print_table

log = logging.getLogger("edgekit.profile")


def deliver(summary: Summary, folder: Path | None, stem: str, instead_of_tables: str | None) -> None:
    if folder:
        write_file(folder / f"{stem}.html", render_page(summary).encode())
        write_file(folder / f"{stem}.md", summary.markdown().encode())
        write_file(folder / f"{stem}.csv", summary.main.csv().encode("utf-8-sig"))  # the mark tells Excel it is UTF-8
        log.info("wrote %s", folder / f"{stem}.html")
    if instead_of_tables:
        say(instead_of_tables.rstrip())
    else:
        for table in (summary.main, summary.details, *[summary.conditions] * (stem == "comparison")):
            if table.rows:
                print_table(table)
        say("\n".join(["", *summary.notes, "", summary.verdict, *([summary.code] if summary.code else [])]))
    if not summary.passed:
        raise typer.Exit(1)
