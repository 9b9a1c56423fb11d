"""`routed`, plus small gradient steps on the live BN affines that must win a trial before they are used."""

from collections import deque

import numpy as np

from edgekit_runtime.letterbox import Letterbox
from edgekit_runtime.policies.base import Policy, State, Step
from edgekit_runtime.policies.routed import Routed
from edgekit_runtime.routing.decision import Decision
from edgekit_runtime.stream import Stream

from .background import Background
from .protocol import FRAMES, Shown, Task, Verdict, with_offsets

LIGHT_CHANGE = 2.0  # the factor by which the levels' span may move before offsets are stale
RECENT = 5
NARROW_SPAN = 128


def _clearly_off(decision: Decision) -> bool:
    """On a nearly good picture there is little to gain, and mere boldness can win the trial."""
    return decision.use_bank or bool(np.ptp(decision.levels) < NARROW_SPAN)


class Refine(Policy):
    """`cpu_share` is the part of one core that the worker may use."""

    def __init__(self, stream: Stream, cpu_share: float = 0.5) -> None:
        super().__init__(stream)
        self._routed = Routed(stream)
        stream.prepare("early")
        self._background = Background(stream.model.bundle, cpu_share)
        self._exported = stream.model.bn[:, : stream.model.table.width["early"]]
        self.offsets = np.zeros((2, self._exported.shape[1]), np.float32)
        self._frames: deque[Shown] = deque(maxlen=FRAMES)
        self._conditions: deque[np.ndarray] = deque(maxlen=RECENT)
        self._fitted_for = np.zeros(2)
        self._stale = False

    def __call__(self, letterbox: Letterbox) -> Step:
        steering = self._routed.steer(letterbox)
        trace = steering.trace | self._take_verdict()
        self._notice_change(self._routed.router.decision)
        if not _clearly_off(self._routed.router.decision):
            return Step(self.stream.run(letterbox.canvas), steering.route, trace)
        bn = self._exported if steering.bn is None else steering.bn
        self._offer(letterbox, bn)
        if not self.offsets.any():
            return Step(self.stream.run(letterbox.canvas, steering.bn), steering.route, trace)
        return Step(self.stream.run(letterbox.canvas, with_offsets(bn, self.offsets)), "refined", trace)

    def state(self) -> State:
        return self._routed.state() | {"offsets": self.offsets, "fitted_for": self._fitted_for}

    def restore(self, state: State) -> None:
        self.offsets, self._fitted_for = state.pop("offsets"), state.pop("fitted_for")
        self._routed.restore(state)

    def settle(self) -> None:
        self._routed.settle()
        self._background.wait()

    def close(self) -> None:
        self._routed.close()
        self._background.close()

    def _offer(self, letterbox: Letterbox, bn: np.ndarray) -> None:
        """Only frames that arrive while the worker is free are kept, so a trial never sees one twice."""
        if not self._background.free(ignore_budget=self.stream.in_step):
            return
        self._frames.append(Shown(letterbox.canvas.copy(), letterbox.placement, bn))
        if len(self._frames) == FRAMES:
            self._background.submit(Task(list(self._frames), self.offsets))
            self._frames.clear()
            self._stale = False
            if self.stream.in_step:
                self._background.wait()

    def _take_verdict(self) -> dict[str, float]:
        verdict: Verdict | None = self._background.take()
        if verdict is None:
            return {}
        if not self._stale and np.isfinite(verdict.offsets).all():
            self.offsets = verdict.offsets  # one assignment, so a frame sees the old tensors or the new
        return {"accepted": float(verdict.accepted), "background_ms": verdict.cpu_ms}

    def _notice_change(self, decision: Decision) -> None:
        """Offsets belong to the conditions that they were fitted in; a median keeps one odd frame from ending them."""
        self._conditions.append(
            np.array([np.log(max(np.ptp(decision.levels), 16)) / np.log(LIGHT_CHANGE), 2 * decision.use_median])
        )
        now = np.median(self._conditions, axis=0)
        if np.abs(now - self._fitted_for).max() > 1:
            self.offsets, self._fitted_for, self._stale = np.zeros_like(self.offsets), now, True
            self._frames.clear()
