"""The log of decisions: a whole line for each answer, whatever happens."""

import hashlib
import json
import multiprocessing
import random
import resource
import signal
import time
from datetime import UTC, datetime

import pytest

from lookalike import Gallery
from lookalike.collection.decisions import DecisionLog, LogError, with_checksums
from lookalike.datasets.synthetic import draw_part


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.mark.parametrize("command", ["recognize", "find", "inspect"])
def test_a_command_logs_what_it_prints(run, model, tmp_path, command):
    (tmp_path / "good").mkdir()
    for seed, name in enumerate(["good/gear.png", "new.png"]):
        draw_part("gear", seed).save(tmp_path / name)
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    boxes = [] if command == "inspect" else ["--box", "0,0,300,300", "--box", "20,20,320,320"]
    options = ["--model", "dinov2-small", "--json", "--log", "logs/today.jsonl", *boxes]
    rows = run(command, "good", "new.png", "cut.png", *options, status=1).rows
    digest = hashlib.sha256((tmp_path / "new.png").read_bytes()).hexdigest()
    for line, row in zip(lines_of(tmp_path / "logs/today.jsonl"), rows, strict=True):
        assert abs(datetime.fromisoformat(line.pop("time")) - datetime.now(UTC)).total_seconds() < 600
        assert line.pop("revision")
        assert line == row | {"sha256": None if "error" in row else digest, "model": model.name}


def test_a_log_that_cannot_be_written_stops_the_answers(run, model, tmp_path):
    draw_part("gear", 0).save(tmp_path / "gear.png")
    with Gallery(tmp_path / "parts.db", model=model) as gallery:
        gallery.add("gear", tmp_path / "gear.png")
    before = (tmp_path / "parts.db").read_bytes()
    for log, cause in [("parts.db", "not a text file"), ("gear.png/log", "cannot be written"), (".", "cannot be")]:
        done = run("recognize", "parts.db", "gear.png", "--json", "--log", log, status=2)
        assert cause in done.stderr and not done.rows
    assert (tmp_path / "parts.db").read_bytes() == before


def test_the_checksum_is_of_what_is_answered(tmp_path):
    (file := tmp_path / "latest.jpg").write_bytes(b"first")
    answered = next(with_checksums([file], (digests := []).append))
    file.write_bytes(b"second")
    assert (answered, digests) == (b"first", [hashlib.sha256(b"first").hexdigest()])


@pytest.mark.parametrize(
    "before, kept", [('{"time": "20', ""), ('{"ti', ""), ("a note", "a note\n"), ('{"time": "1"}', '{"time": "1"}\n')]
)
def test_only_a_line_of_ours_that_was_cut_short_is_dropped(tmp_path, before, kept):
    (file := tmp_path / "log").write_text("{}\n" + before)
    DecisionLog(file).write({"time": 1.5}, None, {})
    assert json.loads(file.read_text().removeprefix("{}\n" + kept))["video_time"] == 1.5


def write_until_stopped(file, writer, started, most_bytes=resource.RLIM_INFINITY):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, resource.RLIM_INFINITY))
    log = DecisionLog(file)
    with pytest.raises(LogError):
        for number in range(10**9):
            log.write({"writer": writer, "number": number, "text": "x" * 20_000}, None, {})
            started.send(number) if number == 20 else None


@pytest.mark.filterwarnings("ignore:.*fork")
def test_several_writers_kills_and_a_full_disk_leave_whole_lines(tmp_path):
    file, processes, rng = tmp_path / "log", multiprocessing.get_context("fork"), random.Random(0)
    pipes = [processes.Pipe(duplex=False) for _ in range(4)]
    writers = [
        processes.Process(target=write_until_stopped, args=(file, n, pipes[n][1]), daemon=True) for n in range(4)
    ]
    for writer in writers:
        writer.start()
    for writer, (started, _) in zip(writers, pipes, strict=True):
        assert started.poll(120)
        time.sleep(rng.random() / 100)
        writer.kill()
        writer.join()
    last = processes.Process(target=write_until_stopped, args=(file, 4, pipes[0][1], file.stat().st_size + 70_000))
    last.start()
    last.join()
    assert last.exitcode == 0
    lines = lines_of(file)
    for writer in range(5):
        numbers = [line["number"] for line in lines if line["writer"] == writer]
        assert numbers and numbers == list(range(len(numbers)))
