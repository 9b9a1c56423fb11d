"""Options that several commands take."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgekit_runtime.errors import Error

BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="A folder that `edgekit export` wrote.")]
Size = Annotated[str | None, Option(metavar="WxH", help="Input size: 640 or 640x384, in multiples of 32.")]
Threads = Annotated[int | None, Option(min=1, max=1024, metavar="N", help="Default: the cores that may be used.")]
Engines = Annotated[str, Option(metavar="E,…", help="openvino, onnxruntime.")]
Precisions = Annotated[str, Option(metavar="P,…", help="fp32, fp16, bf16, int8.")]
POLICIES = "off, levels, routed, refine, adatent, adabn, tent, shot, t3a, cotta."
Policies = Annotated[str, Option(metavar="POLICY,…", help=POLICIES)]
Confidence = Annotated[float, Option(help="The lowest score that is reported.")]
Trace = Annotated[Path | None, Option(metavar="DIR", help="Write route shares and threshold traces here, with a plot.")]
Seed = Annotated[int, Option(min=0, max=2**32, metavar="N")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def listed(text: str) -> list[str]:
    items = list(dict.fromkeys(filter(None, (item.strip() for item in text.split(",")))))
    if not items:
        raise Error(f"expected a comma-separated list, not {text!r}")
    return items


def checked_rate(learning_rate: float) -> float:
    if not 0 < learning_rate <= 1:
        raise Error(f"--learning-rate must be above 0 and at most 1, not {learning_rate:g}")
    return learning_rate


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,6})\s*(?:[xX×]\s*(\d{1,6})\s*)?", text)):
        raise Error(f"--size is one number or WIDTHxHEIGHT, such as 640x384, not {text!r}")
    return int(match[1]), int(match[2] or match[1])
