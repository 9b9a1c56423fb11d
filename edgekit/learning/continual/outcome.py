"""What a run measured, and which round it keeps."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Round:
    """Round 0 is the input model."""

    number: int
    map50: dict[str, float]  # by check set
    drift: float = 0.0
    collapse: str | None = None
    labels_per_frame: float | None = None
    purity: dict[str, float | None] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)  # of the classes that have pseudo-labels

    @property
    def score(self) -> float:
        return float(np.mean(list(self.map50.values())))


@dataclass(frozen=True)
class Outcome:
    rounds: list[Round]
    drift_limit: float

    def fault(self, one: Round) -> str | None:
        """Why learning must stop after this round. Where there are labels, they have the say on drift."""
        if one.collapse:
            return f"round {one.number} collapsed: {one.collapse}"
        if one.drift > self.drift_limit and not one.map50:
            return f"round {one.number} drifted {one.drift:.1%} on old scenes, past the limit of {self.drift_limit:.1%}"
        return None

    @property
    def kept(self) -> Round | None:
        """The best round that beats the input on the check sets; without any, the last that passed the guards."""
        start, *learned = self.rounds
        if not start.map50:
            return next((one for one in reversed(learned) if not self.fault(one)), None)
        best = max(self.rounds, key=lambda one: one.score)
        return best if best is not start else None

    @property
    def verdict(self) -> str:
        start, kept, fault = self.rounds[0], self.kept, self.fault(self.rounds[-1])
        if kept:
            changes = [f"mAP50 {start.map50[name]:.1f} to {score:.1f} on {name}" for name, score in kept.map50.items()]
            said = f"kept round {kept.number}: " + ", ".join(changes or ["it passed the guards, but was not scored"])
        else:
            beaten = f"beats the input model's {start.score:.1f} mAP50" if start.map50 else "passed the guards"
            said = f"no round {beaten}, so no model was written"
        return said + (f"; {fault}" if fault else "")

    @property
    def cautions(self) -> list[str]:
        """Ways in which the kept model may be worse, though it won on the whole."""
        if not (kept := self.kept):
            return []
        found = [f"it is worse on {name}" for name, score in kept.map50.items() if score < self.rounds[0].map50[name]]
        if kept.drift > self.drift_limit:
            found.append(f"it drifted {kept.drift:.1%} on old scenes, so check it on those")
        return found
