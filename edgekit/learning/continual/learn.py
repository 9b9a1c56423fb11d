"""From a model and unlabelled footage to a checkpoint and a report."""

import hashlib
import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

from edgekit_exporters.checkpoints import load_network, save_checkpoint
from edgekit_exporters.models import Network
from edgekit_runtime.atomic import claim_folder, write_file
from edgekit_runtime.errors import CheckFailed, Error
from edgekit_runtime.progress import time_left

from ..cluster import compute_device
from ..resume import ResumeFile, refuse_finished
from .checks import Check
from .dreams import dream
from .footage import Footage
from .guard import drift_limit
from .learner import Learner
from .methods import METHODS, Settings
from .outcome import Outcome, Round
from .rehearsal import real_old_scenes
from .report import render_report

log = logging.getLogger("edgekit.learn")


@dataclass(frozen=True)
class Plan:
    method: Settings = METHODS["rehearse"]
    checks: Sequence[Path] = ()
    keep: Sequence[str] = ()  # footage of old scenes, rehearsed beside the dreamt ones
    size: tuple[int, int] | None = None
    frames: int = 300
    seed: int = 0


def learn(model: str | Path, footage: Sequence[str | Path], output: Path, plan: Plan | None = None) -> Outcome:
    """Writes the kept round to `output`, if there is one, and a report beside it."""
    plan = plan or Plan()
    source = load_network(model)
    source.resize(plan.size)
    if not source.trained:
        raise Error(f"{model} has untrained weights, so it cannot label footage; use `edgekit train` first")
    if Path(model).exists() and output.exists() and output.samefile(model):
        raise Error(f"{output} is the input model; choose another name")
    refuse_finished(output)
    claim_folder(output.parent)
    checks = [Check(path, source) for path in plan.checks]
    old_frames = _old_frames(plan, source)
    with Footage(list(map(str, footage)), source.input_spec, plan.frames) as site:
        identity = {
            "model": _digest(tensor.numpy() for tensor in source.state_dict().values()),
            "footage": _digest(site.stored),
            "--keep": _digest(old_frames),
            "--check": [check.name for check in checks],
            "size": source.size,
            "seed": plan.seed,
        }
        resume = ResumeFile(output, asdict(plan.method) | identity)
        return _run(source.to(compute_device()), site, old_frames, checks, plan, resume)


def _old_frames(plan: Plan, source: Network) -> list[np.ndarray]:
    if not plan.keep:
        return []
    with Footage(plan.keep, source.input_spec, plan.frames) as old:
        if old.live:
            raise Error("--keep takes folders and videos, not live sources")
        return old.stored


def _run(
    source: Network,
    site: Footage,
    old_frames: Sequence[np.ndarray],
    checks: Sequence[Check],
    plan: Plan,
    resume: ResumeFile,
) -> Outcome:
    saved, output, frames = resume.read(), resume.output, site.frames()
    old_scenes = saved["old scenes"] if saved else dream(source, plan.seed)
    if old_frames and not saved:
        old_scenes = torch.cat([old_scenes, real_old_scenes(old_frames, source, old_scenes.shape[1], plan.seed)])
    learner = Learner(source, plan.method, old_scenes, frames, plan.seed)
    if saved:
        learner.method.load_state_dict(saved["method"])
        history = [Round(**fields) for fields in saved["rounds"]]
        log.info("resuming after round %d", history[-1].number)
    else:
        history = [Round(0, {check.name: check.map50(source) for check in checks})]
    outcome = Outcome(history, drift_limit(source))

    def save() -> None:
        rounds = list(map(asdict, history))
        resume.write({"old scenes": old_scenes, "method": learner.method.state_dict(), "rounds": rounds})

    save()
    first, started = len(history), time.monotonic()
    for number in range(first, plan.method.rounds + 1):
        if outcome.fault(history[-1]):
            break
        try:
            student = learner.round(number, frames if number == first else site.frames())
        except CheckFailed as error:
            history.append(Round(number, dict.fromkeys(history[0].map50, 0.0), collapse=str(error)))
            break
        history.append(measured := _measure(number, student, learner, checks))
        if outcome.kept is measured:
            save_checkpoint(student, output)
        save()
        left = time_left(time.monotonic() - started, number + 1 - first, plan.method.rounds + 1 - first)
        scores = "".join(f", mAP50 {score:.1f} on {name}" for name, score in measured.map50.items())
        log.info("round %d/%d: drift %.1f%%%s, %s left", number, plan.method.rounds, 100 * measured.drift, scores, left)
    kept = load_network(output).to(source.anchors.device) if outcome.kept else learner.method.network()
    write_file(output.with_suffix(".html"), render_report(outcome, source, kept, learner).encode())
    resume.path.unlink()
    return outcome


def _measure(number: int, student: Network, learner: Learner, checks: Sequence[Check]) -> Round:
    labelled = np.concatenate([learner.pseudo_labels(frame).class_id for frame in learner.probes])
    thresholds = learner.method.thresholds()
    return Round(
        number,
        {check.name: check.map50(student) for check in checks},
        learner.guard.drift(student),
        learner.guard.collapse(student),
        len(labelled) / len(learner.probes),
        {check.name: check.purity(learner.pseudo_labels) for check in checks},
        {student.names[label]: float(thresholds[label]) for label in np.unique(labelled)},
    )


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()
