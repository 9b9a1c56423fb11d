import time
from functools import partial

import numpy as np
import psutil
import pytest

from edgekit import Detector
from edgekit.learning.policies.adatent import AdaTent, Settings
from edgekit.learning.policies.adatent.gate import Gate, Reliability
from edgekit.learning.policies.refine.protocol import FRAMES, Verdict
from edgekit_runtime.drawn_scenes import drawn_frames
from helpers import assert_same, hazy, noisy, python

SCENES = list(drawn_frames(6, 320, 192, distinct=True))


@pytest.fixture(scope="module")
def detector_with(bundle):
    return lambda policy, **settings: Detector(bundle, adapt=policy, threads=1, **{"confidence": 0.01} | settings)


@pytest.mark.parametrize("policy", ["adabn", "tent", "shot", "cotta", "adatent"])
def test_a_policy_adapts_and_resets_exactly(detector_with, policy):
    with detector_with(policy) as detector:
        first = detector(SCENES[0])
        for scene in SCENES:
            detector(noisy(scene, 20))
        assert not np.array_equal(detector(SCENES[0]).confidence, first.confidence)
        detector.reset()
        assert_same(detector(SCENES[0]), first)


def test_t3a_gathers_supports_and_changes_only_classes(detector_with):
    with detector_with("t3a") as detector, detector_with("off") as frozen:
        for scene in SCENES:
            assert detector(scene).confidence[0] == pytest.approx(frozen(scene).confidence[0])
        assert detector.policy.state()["doubts"].min() < np.inf


@pytest.mark.parametrize(
    ("frame", "settings", "route"),
    [
        (Reliability(0.1, 1), {}, "A"),
        (Reliability(1.2, 1), {}, "B"),
        (Reliability(0.1, 0.5), {}, "B"),
        (Reliability(1.3, 0.5), {}, "C"),
        (Reliability(1.3, 0.5), {"skip_path": False}, "B"),
        (Reliability(0.1, 1), {"routing": False}, "B"),
    ],
)
def test_reliability_picks_the_path(frame, settings, route):
    assert Gate.fresh(Settings()).route(frame, Settings(**settings)) == route


def test_hysteresis_and_the_rate_limit():
    settings = Settings(persistent_frames=99)
    gate = Gate.fresh(settings)
    assert [gate.route(Reliability(value, 1), settings) for value in (0.8, 0.5, 0.8, 0.9, 0.8)] == list("BAABB")
    gate.follow(Reliability(3, 1), settings)
    assert gate.entropy_threshold == pytest.approx(settings.entropy_threshold + settings.threshold_rate_limit)


@pytest.mark.parametrize("rollback", [True, False])
def test_path_b_moves_the_affines_until_the_window_ends(detector_with, rollback):
    settings = Settings(routing=False, warm_up_frames=1, window=3, rollback=rollback, breaker_factor=1e9)
    with detector_with(partial(AdaTent, settings=settings)) as detector:
        exported, moved = detector.policy.bn[:2].copy(), []
        for scene in SCENES[:4]:
            detector(scene)
            moved.append(not np.array_equal(detector.policy.bn[:2], exported))
    assert moved == [False, True, True, not rollback]


def test_a_window_of_skips_heals(detector_with):
    settings = Settings(warm_up_frames=1, window=3, skip_threshold=-1)
    with detector_with(partial(AdaTent, settings=settings)) as detector:
        assert [detector(scene).route for scene in SCENES[:4]] == ["warm-up", "C", "C", "C"]
        np.testing.assert_array_equal(detector.policy.bn, detector.policy.stream.model.bn)
        assert detector.policy.gate.skip_threshold > -1


def test_path_a_and_refines_host_need_no_torch(bundle):
    code = """
import functools, sys, edgekit
from edgekit.learning.policies.adatent import AdaTent, Settings
from edgekit_runtime.drawn_scenes import drawn_frames
for policy in (functools.partial(AdaTent, settings=Settings(fixed_steps=0, warm_up_frames=0)), "refine"):
    with edgekit.Detector(sys.argv[1], adapt=policy) as detector:
        print(*{detector(frame).route for frame in drawn_frames(5)})
assert "torch" not in sys.modules
"""
    assert python(code, bundle).stdout.split()[0] == "A"


def foggy_clip(count):
    return [hazy(SCENES[index % len(SCENES)]) for index in range(count)]


def test_refine_holds_trials_and_close_ends_its_worker(detector_with):
    with detector_with("refine", precision="int8") as detector:
        traces = [found.trace for found in detector.map(foggy_clip(2 * FRAMES + 4), in_step=True)]
        assert sum("background_ms" in trace for trace in traces) == 2
        assert len(psutil.Process().children()) == 1
    assert not psutil.Process().children()


def test_refine_holds_no_trial_on_nearly_good_pictures(detector_with):
    clip = [(SCENES[0] * 0.85).astype(np.uint8)] * (FRAMES + 2)
    with detector_with("refine") as detector:
        results = list(detector.map(clip, in_step=True))
    assert {found.route for found in results} == {"levels"}
    assert not any("accepted" in found.trace for found in results)


def test_a_dead_worker_leaves_detection_running(detector_with, caplog):
    with detector_with("refine") as detector, detector_with("routed") as routed:
        for image in foggy_clip(FRAMES + 1):
            detector(image), routed(image)
        deadline = time.monotonic() + 30
        while not psutil.Process().children() and time.monotonic() < deadline:
            time.sleep(0.01)
        psutil.Process().children()[0].kill()
        detector.policy.settle()
        assert_same(detector(hazy(SCENES[0])), routed(hazy(SCENES[0])))
    assert "worker died" in caplog.text


def test_offsets_are_swapped_in_unless_nan_and_dropped_when_the_light_changes(detector_with, monkeypatch):
    with detector_with("refine") as detector:
        policy, (image,) = detector.policy, foggy_clip(1)
        monkeypatch.setattr("edgekit.learning.policies.refine.background.Background.submit", lambda *_: None)
        for _ in range(FRAMES + 1):
            detector(image)
        good = np.full_like(policy.offsets, 0.01)
        verdicts = iter([Verdict(good, True, 1), Verdict(good * np.nan, True, 1)])
        monkeypatch.setattr(
            "edgekit.learning.policies.refine.background.Background.take", lambda _: next(verdicts, None)
        )
        refined = detector(image)
        assert refined.route == "refined"
        assert_same(detector(image), refined)
        for _ in range(5):
            detector(SCENES[0])
        assert not policy.offsets.any()
