import json
import shutil
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from camera_server import Camera
from edgekit import Error, open_source
from edgekit.evaluation.shifts import shifted
from edgekit.learning.continual import dreams, footage, teacher
from edgekit.learning.continual import published_losses as losses
from edgekit.learning.continual.beliefs import Beliefs
from edgekit.learning.continual.footage import Footage
from edgekit.learning.continual.guard import Guard, drift_limit
from edgekit.learning.continual.hard_labels import Thresholds, jensen_shannon, recovered
from edgekit.learning.continual.learn import Plan, learn
from edgekit.learning.continual.method import Start
from edgekit.learning.continual.methods import METHODS, method_named
from edgekit.learning.continual.student import Student
from edgekit.learning.train import Recipe, train
from edgekit_exporters.checkpoints import load_network, save_checkpoint
from edgekit_runtime.drawn_scenes import drawn_frames
from edgekit_runtime.errors import CheckFailed
from edgekit_runtime.letterbox import InputSpec
from helpers import EDGEKIT, edgekit, write_shapes, write_video

SPEC = InputSpec(96, 96, (0, 0, 0), True)
BRIEF = ["--rounds", 2, "--steps", 3]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A model of clear shapes, and the same shapes in haze: some to learn from, and others to check on."""
    root = tmp_path_factory.mktemp("site")
    clear = write_shapes(root / "clear", 100)
    train("yolov5n", clear, root / "model.safetensors", Recipe(epochs=20, size=(96, 96), learning_rate=3e-3))
    hazy = shutil.copytree(clear, root / "hazy")
    (root / "footage").mkdir()
    for index, file in enumerate(sorted((hazy / "images").iterdir())):
        cv2.imwrite(str(file), (cv2.imread(str(file)) * 0.25 + 140).astype(np.uint8))
        if index >= 40:
            file.rename(root / "footage" / file.name)
            (hazy / "labels" / f"{file.stem}.txt").unlink()
    return root


@pytest.fixture
def quick_dreams(monkeypatch):
    monkeypatch.setattr(dreams, "STEPS", 8)


def beliefs(*rows):
    return Beliefs(np.float32([row[0] for row in rows]), np.float32([row[1] for row in rows]))


def test_the_default_gains_at_the_site_and_keeps_the_old_scenes(shared, tmp_path):
    signs, output = shared / "road_signs" / "val", tmp_path / "out" / "better.safetensors"
    foggy, frames = shutil.copytree(signs, tmp_path / "foggy", copy_function=shutil.copyfile), tmp_path / "frames"
    frames.mkdir()
    for index, file in enumerate(sorted((shared / "road_signs" / "train" / "images").iterdir())[::20]):
        cv2.imwrite(str(frames / file.name), shifted(cv2.imread(str(file)), "fog", 1, index))
    for index, file in enumerate(sorted((foggy / "images").iterdir())):
        cv2.imwrite(str(file), shifted(cv2.imread(str(file)), "fog", 0, index))
    plan = Plan(method_named("rehearse", rounds=1, steps=60), checks=[foggy, signs])
    outcome = learn("bifpn-yolov5s-signs", [frames], output, plan)
    (fog, clean), (fog_after, clean_after) = outcome.rounds[0].map50.values(), outcome.kept.map50.values()
    assert fog_after > fog + 5 and clean_after > clean - 2, outcome
    assert outcome.kept.purity[str(foggy)] > 60
    assert load_network(output).names == load_network("bifpn-yolov5s-signs").names
    assert {path.name for path in output.parent.iterdir()} == {"better.safetensors", "better.html"}


@pytest.mark.parametrize("checked", [False, True])
def test_a_ruinous_run_writes_no_model_and_exits_1(site, tmp_path, checked):
    command = ["learn", site / "model.safetensors", site / "footage", "-o", tmp_path / "m.safetensors", *BRIEF]
    command += ["--method", "self-training", "--learning-rate", 0.5, *["--check", site / "clear"] * checked]
    said = edgekit(*command, status=1).stderr
    assert ("no round beats" if checked else "no round passed the guards") in said
    assert {path.name for path in tmp_path.iterdir()} == {"m.html"}


def test_a_killed_run_resumes_to_the_same_model(site, tmp_path):
    def arguments(name):
        files = [site / "model.safetensors", site / "footage", "-o", tmp_path / f"{name}.safetensors"]
        return ["learn", *files, "--rounds", "4", "--steps", "8", "--json"]

    whole = json.loads(edgekit(*arguments("whole")).stdout)
    with subprocess.Popen([*EDGEKIT, *arguments("cut")], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("round 1/"))
        process.kill()
    assert "seed" in edgekit(*arguments("cut"), "--seed", 1, status=2).stderr
    assert "resuming after round" in edgekit(*arguments("cut")).stderr
    assert whole["kept"] == 4
    torch.testing.assert_close(*(load_network(tmp_path / f"{n}.safetensors").state_dict() for n in ("whole", "cut")))


def test_names_stay_text_and_an_earlier_site_is_rehearsed(site, tmp_path, quick_dreams):
    network = load_network(site / "model.safetensors")
    network.names = ("<script>$\\x$", "_square")
    save_checkpoint(network, tmp_path / "in.safetensors")
    check = shutil.copytree(site / "hazy", tmp_path / "<b>$^$")
    (check / "classes.txt").write_text("\n".join(network.names))
    plan = Plan(method_named("rehearse", rounds=1, steps=2), [check], keep=[str(site / "clear" / "images")])
    learn(tmp_path / "in.safetensors", [site / "footage"], tmp_path / "m.safetensors", plan)
    page = (tmp_path / "m.html").read_text()
    assert "&lt;b&gt;$^$" in page and "<b>" not in page and "<script" not in page


def test_bad_requests_are_refused_before_any_work(site, tmp_path):
    model, frames = site / "model.safetensors", [site / "footage"]
    (tmp_path / "taken.safetensors").write_text("precious")
    (tmp_path / "few").mkdir()
    shutil.copy(next(frames[0].iterdir()), tmp_path / "few")
    for arguments, message in (
        ((model, frames, model), "is the input model"),
        ((model, frames, tmp_path / "taken.safetensors"), "already exists"),
        ((model, frames, tmp_path / "m.pt"), "must end in"),
        (("yolov5n", frames, tmp_path / "m.safetensors"), "untrained"),
        ((model, [tmp_path / "few"], tmp_path / "m.safetensors"), "at least 8"),
        ((model, [tmp_path / "missing"], tmp_path / "m.safetensors"), "does not exist"),
    ):
        with pytest.raises(Error, match=message):
            learn(*arguments)
    with pytest.raises(Error, match="no component 'ema'"):
        method_named("rehearse", ["ema"])
    assert (tmp_path / "taken.safetensors").read_text() == "precious"


def test_footage_without_objects_teaches_nothing(site):
    ramp = np.broadcast_to(np.linspace(0, 255, 96, dtype=np.uint8)[:, None, None], (96, 96, 3)).copy()
    blind = load_network(site / "model.safetensors")
    for layer in blind.head:
        layer.bias.data -= 20
    with pytest.raises(CheckFailed, match="finds nothing"):
        Guard(blind, torch.zeros(2, 96, 96, 3, dtype=torch.uint8), [ramp])


def test_restraint_draws_a_student_back_within_the_limit(site):
    source, student = (load_network(site / "model.safetensors") for _ in range(2))
    frames = [cv2.imread(str(file)) for file in sorted((site / "clear" / "images").iterdir())[:4]]
    guard = Guard(source, torch.from_numpy(np.stack(frames)), frames)
    for layer in student.head:
        layer.bias.data.view(3, -1)[:, 4] -= 10
    assert guard.drift(student) > drift_limit(source) and "confidence" in guard.collapse(student)
    assert 0 < guard.drift(guard.restrained(student)) <= drift_limit(source)
    assert guard.collapse(student) is None


@pytest.mark.parametrize("model", ["bifpn-yolov5s-signs", "efficientdet-d0-signs"])
@pytest.mark.parametrize("name", METHODS)
def test_each_method_steps_each_architecture_and_resumes(model, name):
    source, frames = load_network(model), list(drawn_frames(2, 128, 128, distinct=True))
    source.resize((128, 128))
    before, start = source.state_dict(), Start(source, torch.from_numpy(np.stack(frames)), 2)
    before = {key: tensor.clone() for key, tensor in before.items()}
    first, second = METHODS[name].start(start), METHODS[name].start(start)
    first.prepare(frames)
    first.step(np.random.default_rng(0))
    second.load_state_dict(first.state_dict())
    learned = first.network().state_dict()
    torch.testing.assert_close(second.network().state_dict(), learned)
    torch.testing.assert_close(source.state_dict(), before)
    assert all(t.isfinite().all() for t in learned.values()) and any((learned[k] != before[k]).any() for k in before)


@pytest.mark.parametrize("model", ["bifpn-yolov5s-signs", "efficientdet-d0-signs"])
def test_the_student_that_is_saved_is_the_one_that_was_trained(model):
    images = torch.from_numpy(np.stack(list(drawn_frames(2, 128, 128, distinct=True))))
    source = load_network(model)
    student = Student(source, images)
    with torch.no_grad():
        for change in student.changes:
            change.normal_(0, 0.01, generator=torch.Generator().manual_seed(0))
        trained, saved = student.current()(images), student.network(student.changes)(images)
        torch.testing.assert_close(saved, trained, atol=2e-3, rtol=1e-3)
        assert (saved - source(images)).abs().max() > 0.05


def test_dreams_show_what_the_model_knows(site):
    source = load_network(site / "model.safetensors")
    best = source.head_spec.scores(source(dreams.dream(source, 0)), torch).amax(dim=1)
    assert (best > 0.3).sum(dim=0).min() >= 8


def test_views_are_fused_into_one_box_for_each_object():
    first = beliefs(([0, 0, 60, 60], [0.8, 0]), ([2, 0, 62, 60], [0.4, 0]), ([100, 0, 160, 60], [0, 0.6]))
    fused = teacher.fuse([first, beliefs(([0, 2, 60, 62], [0.8, 0]))], np.ones(2))
    np.testing.assert_allclose(fused.scores, [[0.8, 0], [0, 0.6 / 2**0.5]], atol=1e-6)
    np.testing.assert_allclose(fused.xyxy, [[0, 1, 60, 61], [100, 0, 160, 60]], atol=0.3)


def test_a_small_object_is_judged_by_the_closer_view():
    seen, missed = beliefs(([0, 0, 10, 10], [0.8])), beliefs(([90, 0, 99, 9], [0.02]))
    assert teacher.fuse([missed, seen], np.array([1, 3])).scores[0, 0] > 0.75


@given(arrays(np.float32, (5, 3), elements=st.floats(0.015625, 1, width=32)))
def test_the_prior_moves_confidence_between_classes_but_makes_none(scores):
    found = Beliefs(np.zeros((5, 4)), scores)
    prior = teacher.site_prior([found], 0.6)
    weighed = teacher.under_prior(found, prior).scores
    np.testing.assert_allclose(weighed.sum(axis=1), scores.sum(axis=1), rtol=1e-4)
    assert (weighed[:, prior.argmax()] >= scores[:, prior.argmax()] - 1e-5).all()


def test_thresholds_follow_equations_5_and_6():
    scores = np.zeros((6, 3))
    scores[:2, 0], scores[2:, 1] = [0.6, 0.8], 0.2
    ours, literal = Thresholds(3, beta=1), Thresholds(3, beta=1, literal=True)
    ours.update(scores)
    literal.update(scores[[0, 2, 3, 4, 5]])
    np.testing.assert_allclose(ours.values(), [0.8, 0.5, 0.5])
    np.testing.assert_allclose(literal.values(), 0.5)
    ours.update(np.array([[0.9, 0, 0]]))
    assert ours.values()[0] == pytest.approx(0.702 + 0.99 * 0.1 + 0.01 * 0.198)


def test_only_a_half_overlapping_box_of_like_classes_is_recovered():
    high = beliefs(([0, 0, 100, 100], [0.9, 0.1]))
    low = beliefs(
        ([0, 0, 100, 55], [0.3, 0.05]),
        ([0, 0, 100, 55], [0.02, 0.3]),
        ([0, 0, 100, 90], [0.3, 0.05]),
        ([0, 0, 100, 30], [0.3, 0.05]),
    )
    found = recovered(low, high, 0.2)
    assert found.xyxy.tolist() == [[0, 0, 100, 55]] and found.class_id.tolist() == [0]


@given(arrays(float, (2, 4), elements=st.floats(0, 1)))
def test_the_divergence_is_symmetric_and_bounded(pair):
    assert jensen_shannon(*pair) == pytest.approx(jensen_shannon(*pair[::-1]), abs=1e-9)
    assert -1e-9 <= jensen_shannon(*pair) <= np.log(2) + 1e-9


def test_the_papers_losses():
    a, b = torch.tensor([[0.0, 0, 1, 1]]), torch.tensor([[2.0, 0, 3, 1]])
    assert losses.generalised_iou(a, b).item() == pytest.approx(-1 / 3)
    head = load_network("bifpn-yolov5s-signs").head_spec
    old = torch.tensor([[[0.0, 0, 0, 0, 5, 5, -5], [0, 0, 0, 0, -5, 5, -5]]])
    assert losses.box_distillation(head, old + torch.tensor([[1.0], [9.0]]), old).item() == pytest.approx(4)
    assert losses.class_distillation(head, old + 1, old).item() == pytest.approx(0, abs=1e-6)
    assert losses.class_distillation(head, -old, old) > 1


def test_switching_a_component_off_changes_what_is_learned(site):
    source = load_network(site / "model.safetensors")
    frames = [cv2.imread(str(file)) for file in sorted((site / "clear" / "images").iterdir())[:8]]

    def learned(settings):
        method = settings.start(Start(source, torch.from_numpy(np.stack(frames)), 4))
        method.prepare([(frame * 0.8).astype(np.uint8) for frame in frames])
        for step in range(4):
            method.step(np.random.default_rng(step))
        return torch.cat([parameter.flatten() for parameter in method.network().parameters()])

    for name, parts in (("rehearse", METHODS["rehearse"].COMPONENTS[:-1]), ("paper", METHODS["paper"].COMPONENTS[2:])):
        settings = replace(METHODS[name], learning_rate=1e-3)
        whole = learned(settings)
        assert [part for part in parts if torch.equal(learned(replace(settings, without=(part,))), whole)] == []


def test_footage_is_sampled_evenly_from_images_and_videos(tmp_path):
    write_video(tmp_path / "clip.MP4", 60)
    for index in range(20):
        cv2.imwrite(str(tmp_path / f"{index}.png"), next(drawn_frames(1, 100, 100)))
    with Footage([str(tmp_path)], SPEC, 16) as read:
        assert [frame.shape[:2] for frame in read.frames()] == [(100, 100)] * 4 + [(116, 192)] * 12


def test_a_video_that_does_not_state_its_length_is_sampled_to_its_end(tmp_path):
    path = tmp_path / "camera.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", image)[1].tobytes() for image in drawn_frames(40, 192, 116)))
    every = list(open_source(path))
    assert open_source(path).count is None
    with Footage([str(path)], SPEC, 8) as read:
        np.testing.assert_array_equal(read.frames(), [frame.image for frame in every[2::5]])


@pytest.mark.parametrize("count", [2, 30])
def test_seeking_and_reading_through_give_the_same_frames(tmp_path, count):
    path = write_video(tmp_path / "clip.mp4", 240)
    numbers = list(range(120 // count, 240, 240 // count))
    every, some = list(open_source(path)), list(open_source(path).pick(numbers))
    assert [frame.number for frame in some] == numbers
    assert all(np.array_equal(frame.image, every[frame.number].image) for frame in some)


def test_a_live_source_adds_frames_for_each_round(monkeypatch):
    monkeypatch.setattr(footage, "LIVE_INTERVAL", 0.03)
    with Camera() as camera, Footage([camera.url], SPEC, 24) as live:
        first, second = live.frames(), live.frames()
    assert 16 <= len(first) <= len(second) == 24
    assert not any(second[-1] is frame for frame in first)
