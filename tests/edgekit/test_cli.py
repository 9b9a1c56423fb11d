import json
import os
import resource
import signal
import subprocess

import cv2
import pytest

from camera_server import Camera
from helpers import EDGEKIT, count_frames, edgekit, python, write_shapes, write_video


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def signs(tmp_path):
    root = write_shapes(tmp_path / "set", 8)
    (root / "classes.txt").write_text("stop\ncrosswalk\n")
    return root


def test_detect_on_a_video(bundle, tmp_path):
    done = edgekit("detect", bundle, write_video(tmp_path / "a.mp4", 20), "-o", tmp_path, "--json", "--trace", tmp_path)
    records = lines(tmp_path / "detections.jsonl")
    assert records == [json.loads(line) for line in done.stdout.splitlines()]
    assert [record["frame"] for record in records] == list(range(20))
    assert records[0]["detections"][0].keys() == {"xyxy", "confidence", "class_id", "name"}
    assert count_frames(tmp_path / "a.annotated.mp4") == 20
    assert sum(json.loads((tmp_path / "trace.json").read_text())["routed"]["shares"].values()) == 1


def test_detect_on_a_folder_keeps_the_originals_and_goes_past_a_bad_file(bundle, tmp_path, frame):
    for name in ("é.jpg", "é.png"):
        cv2.imwrite(str(tmp_path / name), frame)
    (tmp_path / "bad.jpg").write_text("not a picture")
    original = (tmp_path / "é.jpg").read_bytes()
    for _ in range(2):  # the second run must not take the first one's output as input
        assert "bad.jpg" in edgekit("detect", bundle, tmp_path, "-o", tmp_path, status=2).stderr
        assert [record["source"] for record in lines(tmp_path / "detections.jsonl")] == ["é.jpg", "é.png"]
    assert (tmp_path / "é.jpg").read_bytes() == original
    assert len(list(tmp_path.glob("*.annotated.jpg"))) == 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "closed pipe"])
def test_a_stopped_stream_leaves_a_playable_video_and_whole_lines(bundle, tmp_path, ending):
    with Camera() as camera:
        command = [*EDGEKIT, "detect", bundle, camera.url, "-o", tmp_path, "--json", "--precision", "int8"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            seen = [process.stdout.readline() for _ in range(10)]
            process.stdout.close() if ending == "closed pipe" else process.send_signal(ending)
            errors = process.stderr.read()
    (recorded,), (video,) = tmp_path.glob("*.jsonl"), tmp_path.glob("*.mp4")
    assert count_frames(video) >= len(lines(recorded)) >= 10
    assert "Traceback" not in errors and "Exception" not in errors
    assert "hunter2" not in "".join([*seen, errors, recorded.read_text(), video.name])


@pytest.mark.parametrize("limit", [3000, 40_000])
def test_a_full_disk_is_one_line_and_leaves_whole_lines(bundle, tmp_path, limit):
    video = write_video(tmp_path / "a.mp4", 60)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = edgekit("detect", bundle, video, "-o", tmp_path / "out", status=2, preexec_fn=small_files)
    assert "disk" in done.stderr.splitlines()[-1]
    assert lines(tmp_path / "out" / "detections.jsonl")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("detect nowhere a.jpg", "not a bundle"),
        ("detect {bundle} nowhere.jpg", "does not exist"),
        ("detect {bundle} {bundle}/manifest.json", "not an image or a video"),
        ("detect {bundle} {bundle}", "no images"),
        ("detect {bundle} a.jpg --precision int8 --adapt adabn", "use fp32"),
        ("export nowhere.pt -o out", "not a checkpoint file"),
        ("export yolov5n -o out --size big", "WIDTHxHEIGHT"),
        ("profile {bundle} --device toaster", "unknown device"),
        ("profile {bundle} --precision fp8", "unknown precision"),
        ("profile {bundle} --fps 0", "above 0"),
        ("compare {bundle}/manifest.json {bundle}/manifest.json", "another kind of file"),
        ("compare {bundle}/fp32.xml {bundle}/fp32.xml", "not written by edgekit"),
        ("eval {bundle} .", "found no COCO JSON"),
        ("eval {bundle} set --shift hail", "unknown shift"),
    ],
)
def test_bad_input_is_one_line_and_status_2(bundle, tmp_path, arguments, cause):
    done = edgekit(*(word.format(bundle=bundle) for word in arguments.split()), status=2, cwd=tmp_path)
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert not done.stdout and not list(tmp_path.iterdir())


def test_profile_writes_its_reports(untrained, tmp_path):
    done = edgekit(
        "profile", untrained(), "--precision", "fp32,fp16,int8", "--rounds", 2, "--seconds", 0.1, "-o", tmp_path
    )
    report = json.loads((tmp_path / "report.json").read_text())
    assert [len(result["runs"]) for result in report["results"]] == [2, 2]
    assert "--images" in report["skipped"][0]
    for text in (done.stdout, *((tmp_path / f"report.{kind}").read_text() for kind in ("html", "md", "csv"))):
        assert "untrained" in text and "executed precision" in text
    assert "within noise" in edgekit("compare", tmp_path, tmp_path, "--max-slowdown", 0).stdout


def test_profile_with_a_device_a_set_a_pace_and_a_budget(bundle, signs):
    options = ["--device", "i5-8500", "--data", signs, "--fps", 5000, "--budget-ms", 0.01, "--precision", "int8"]
    report = json.loads(
        edgekit("profile", bundle, *options, "--rounds", 1, "--seconds", 0.2, "--json", status=1).stdout
    )
    (result,) = report["results"]
    assert (report["energy"]["kind"], report["imitates"]) == ("estimated", "Intel Core i5-8500")
    assert result["map50"] is not None and result["runs"][0]["dropped"] > 100


def test_eval_makes_one_table_with_intervals(bundle, signs, tmp_path):
    options = ["--adapt", "off,routed", "--shift", "fog,night", "--stream", "--trace", tmp_path]
    rows = json.loads(edgekit("eval", bundle, signs, *options, "--json").stdout)["rows"]
    assert [(row["domain"], row["gain"] is None) for row in rows] == [
        (domain, baseline) for domain in ("fog", "night", "mean") for baseline in (True, False)
    ]
    assert (tmp_path / "trace.png").exists()
    assert "AP50 by class" in edgekit("eval", bundle, signs, "--protocol", "voc").stdout


def test_a_missing_extra_is_one_line(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    done = edgekit("export", "yolov5n", "-o", "out", status=2, cwd=tmp_path)
    assert done.stderr.strip().endswith("pip install '.[export]'")


def test_nothing_tries_the_network(signs, tmp_path):
    """Python's sockets are blocked in every process; the engines' native telemetry is checked by its switch."""
    (tmp_path / "sitecustomize.py").write_text(f"""
import sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"):
        open({str(tmp_path / "attempts")!r}, "a").write(f"{{event}} {{arguments}}")
        raise OSError("blocked")
sys.addaudithook(guard)
""")
    environment = {name: value for name, value in os.environ.items() if name != "CI" and "TELEMETRY" not in name}
    options = {"env": environment | {"PYTHONPATH": str(tmp_path), "HOME": str(tmp_path)}, "cwd": tmp_path}
    edgekit("train", "yolov5n", signs, "-o", "m.safetensors", "--size", 64, "--epochs", 1, **options)
    edgekit("export", "m.safetensors", "-o", "bundle", **options)
    edgekit("detect", "bundle", signs / "images", **options)
    edgekit("eval", "bundle", signs, "--engine", "openvino,onnxruntime", **options)
    edgekit("profile", "bundle", "--precision", "fp32", "--rounds", 1, "--seconds", 0.1, **options)
    assert not (tmp_path / "attempts").exists()
    assert python("import edgekit, os; print(os.environ['ORT_DISABLE_TELEMETRY'])", **options).stdout.strip() == "1"
