"""Levels, then the bank's corrections as blended by the router; nothing at all on a good picture."""

import contextlib
import threading
from dataclasses import asdict

import numpy as np

from ..errors import Error
from ..letterbox import Letterbox
from ..manifest import BANK_FILE
from ..routing.bank import blended_bn
from ..routing.decision import Decision
from ..routing.router import BANK_BENEFIT, Router
from ..stream import Stream
from .base import FeedForwardPolicy, State, Steering


class Levels(FeedForwardPolicy):
    """`routed` without its bank."""

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        stream.prepare()
        self.router = Router(None)

    def steer(self, letterbox: Letterbox) -> Steering:
        decision, tensors = self.router.decide(letterbox.picture), self.router.tensors
        decision.apply(letterbox, tensors)
        bn = blended_bn(tensors, decision.weights, self.stream.model.bn) if tensors and decision.use_bank else None
        black, white = (sum(points) / 3 for points in decision.levels.tolist())
        trace = {"black": black, "white": white}
        if tensors:
            needed = BANK_BENEFIT[decision.use_bank]
            trace |= {"benefit": max(decision.benefits.tolist()), "benefit_threshold": needed, "scale": decision.scale}
        return Steering(bn, decision.route, trace)

    def state(self) -> State:
        held = asdict(self.router.decision) | {"look": self.router.look, "age": self.router.age}
        return {name: np.asarray(value) for name, value in held.items()}

    def restore(self, state: State) -> None:
        held = {name: value if value.ndim else value.item() for name, value in state.items()}
        self.router.look, self.router.age = state["look"], int(state["age"])
        self.router.decision = Decision(**{name: held[name] for name in asdict(Decision())})  # type: ignore[arg-type]


class Routed(Levels):
    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        bundle = stream.model.bundle
        self._compiling = threading.Thread(target=self._compile_live_graph, name="edgekit-compile")
        if BANK_FILE in bundle.manifest.files:
            self.router = Router(bundle.tensors(BANK_FILE))
            self._compiling.start()  # most streams begin on a good picture, so the start need not wait

    def settle(self) -> None:
        if self._compiling.is_alive():
            self._compiling.join()

    def close(self) -> None:
        self.settle()

    def _compile_live_graph(self) -> None:
        with contextlib.suppress(Error):  # raised again, to the caller, on the first frame that needs the graph
            self.stream.model.program("early")
