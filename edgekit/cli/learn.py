"""`edgekit learn`."""

import logging
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgekit_runtime.errors import CheckFailed, needs_extra

from .messages import say
from .options import Json, Seed, Size, checked_rate, listed, parse_size

log = logging.getLogger("edgekit.learn")


def learn(
    model: Annotated[str, Argument(metavar="MODEL", help="A trained checkpoint, or a built-in model's name.")],
    footage: Annotated[
        list[str], Argument(metavar="IMAGES...", help="Folders, videos, a camera's number or a stream's URL.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.safetensors", help="The new checkpoint.")],
    check: Annotated[
        list[Path] | None,
        Option(metavar="SET", help="Keep the round that scores best on this labelled set. May be repeated."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="IMAGES", help="Unlabelled footage of an earlier site, to rehearse. May be repeated."),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="rehearse, paper, self-training, ewc or lwf.")] = "rehearse",
    without: Annotated[str | None, Option(metavar="COMPONENT,…", help="Switch off parts of the method.")] = None,
    size: Size = None,
    frames: Annotated[int, Option(min=8, max=5000, metavar="N", help="The most frames to learn from.")] = 300,
    rounds: Annotated[int | None, Option(min=1, metavar="N", help="Default: the method's own.")] = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="In a round. Default: the method's own.")] = None,
    learning_rate: Annotated[float | None, Option(help="Default: the method's own.")] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Improve a model on a site's unlabelled footage. The same command goes on after an interruption."""
    input_size, parts = parse_size(size), [] if without is None else listed(without)
    rate = None if learning_rate is None else checked_rate(learning_rate)
    with needs_extra("train"):
        from ..learning.continual.learn import Plan, learn
        from ..learning.continual.methods import method_named

    settings = method_named(method, parts, rounds=rounds, steps=steps, learning_rate=rate)
    outcome = learn(model, footage, output, Plan(settings, check or (), keep or (), input_size, frames, seed))
    report, kept = output.with_suffix(".html"), outcome.kept
    for caution in outcome.cautions:
        log.warning("%s", caution)
    if json:
        files = {"checkpoint": kept and str(output), "report": str(report)}
        say(dumps(files | {"kept": kept and kept.number} | asdict(outcome)))
    if not kept:
        raise CheckFailed(f"{outcome.verdict}; see {report}")
    if not json:
        say(f"{output}: {outcome.verdict}; report in {report}")
