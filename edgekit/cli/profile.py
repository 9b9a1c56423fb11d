"""`edgekit profile`."""

import math
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edgekit_runtime.errors import Error

from .options import Confidence, Engines, Json, Policies, Precisions, Threads, listed

if TYPE_CHECKING:
    from edgekit_profiles.profiler import Scoring


def profile(
    bundles: Annotated[list[Path], Argument(metavar="BUNDLE…", help="One or more bundles.")],
    source: Annotated[str | None, Option(help="Images, a video or a camera. Default: a drawn 720p scene.")] = None,
    engine: Engines = "openvino",
    precision: Precisions = "fp32,fp16",
    adapt: Policies = "routed",
    threads: Threads = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="Imitate a device: a built-in name or a TOML file.")
    ] = None,
    data: Annotated[Path | None, Option(metavar="SET", help="A labelled set, for each configuration's mAP50.")] = None,
    fps: Annotated[float | None, Option(help="Deliver frames at a camera's pace, dropping late ones.")] = None,
    seconds: Annotated[float, Option(help="Timed seconds in each process; 10 or more shows throttling.")] = 1.5,
    rounds: Annotated[int, Option(min=1, metavar="N", help="Processes for each configuration.")] = 5,
    confidence: Confidence = 0.25,
    budget_ms: Annotated[float | None, Option(help="The most p90 latency that is acceptable.")] = None,
    budget_mb: Annotated[float | None, Option(help="The most peak RSS.")] = None,
    budget_joules: Annotated[float | None, Option(help="The most energy for a frame.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Write report.json, .html, .md and .csv here."),
    ] = None,
    json: Json = False,
) -> None:
    """Measure latency, memory and energy, and name the configuration to ship."""
    import msgspec

    from edgekit_profiles.devices import load_device
    from edgekit_profiles.profiler import Settings, profile
    from edgekit_profiles.report import Budget, Configuration
    from edgekit_profiles.summary import summarise
    from edgekit_runtime.atomic import claim_folder, write_file
    from edgekit_runtime.cpu import usable_cores

    from .reporting import deliver

    numbers = {
        "fps": fps,
        "seconds": seconds,
        "budget-ms": budget_ms,
        "budget-mb": budget_mb,
        "budget-joules": budget_joules,
    }
    for name, value in numbers.items():
        if value is not None and not 0 < value < math.inf:
            raise Error(f"--{name} must be above 0, not {value:g}")
    target = load_device(device) if device else None
    count = threads or min(usable_cores(), target.cores if target else usable_cores())
    choices = product(dict.fromkeys(map(str, bundles)), listed(engine), listed(precision), listed(adapt))
    configurations = [Configuration(*choice, count) for choice in choices]
    budget = Budget(budget_ms, budget_mb, budget_joules)
    settings = Settings(
        source, seconds, rounds, fps, confidence, target, _scoring(data, bundles) if data else None, budget
    )
    claim_folder(output)
    report = profile(configurations, settings)
    encoded = msgspec.json.encode(report)
    if output:
        write_file(output / "report.json", encoded)
    deliver(summarise(report), output, "report", encoded.decode() if json else None)


def _scoring(data: Path, bundles: list[Path]) -> "Scoring":
    from edgekit_profiles.profiler import Scoring
    from edgekit_runtime.bundle import Bundle

    from ..datasets import read_set
    from ..evaluation.bootstrap import map50
    from ..evaluation.matching import match

    labelled = read_set(data)
    by_names = {names: labelled.for_model(names) for names in {Bundle(path).manifest.names for path in bundles}}
    if len({int(one.box_counts().sum()) for one in by_names.values()}) > 1:
        raise Error(f"the bundles know different classes of {data}, so their scores could not be compared")
    images = [sample.path for sample in labelled.samples]
    name = f"{data.name}, {len(images)} images"
    return Scoring(name, images, lambda bundle, found: map50(match(by_names[bundle.manifest.names], found)))
