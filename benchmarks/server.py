"""16 HTTP clients on loopback: first only recognising, against the library in its own process, then mixing every job.

It runs the light model, beside which the server's own work shows most, with the vector cache off.
Server and library take turns, so that a change in the machine's speed meets both. The clients share the server's
cores, and their work counts against it.

    python benchmarks/server.py [--requests 160] [--seconds 24] [--rounds 4]
"""

import argparse
import contextlib
import http.client
import json
import logging
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import psutil
from common import LOOKALIKE, by_label, machine, target, unpacked
from urllib3 import encode_multipart_formdata

from lookalike import Gallery, Inspector

CLIENTS = 16
ROUNDS = 4
MODEL = "dinov2-small"


class Client:
    """One connection for each thread. It counts the statuses that it gets, with 0 for no answer."""

    def __init__(self, address: str) -> None:
        self.address, self.statuses, self._own = address, list[int](), threading.local()

    def send(self, method: str, path: str, body: bytes | None = None, kind: str = "application/json") -> bytes:
        if not hasattr(self._own, "connection"):
            self._own.connection = http.client.HTTPConnection(self.address, timeout=600)
        try:
            self._own.connection.request(method, path, body, {"Content-Type": kind})
            response = self._own.connection.getresponse()
            status, content = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            self._own.connection.close()
            status, content = 0, json.dumps({"error": repr(error)}).encode()
        if status != 200:
            print(method, path, status, content[:200])
        self.statuses.append(status)
        return content

    def upload(self, path: str, **fields: Any) -> bytes:
        pairs = [(name, v) for name, given in fields.items() for v in (given if isinstance(given, list) else [given])]
        parts = [(name, (v.name, v.read_bytes()) if isinstance(v, Path) else v) for name, v in pairs]
        return self.send("POST", path, *encode_multipart_formdata(parts))


@contextlib.contextmanager
def repeating(action: Callable[[], object], pause: float, seconds: list[float]) -> Iterator[None]:
    """Time an action again and again, on a thread of its own."""
    stop = threading.Event()

    def run() -> None:
        while not stop.wait(pause):
            seconds.append(timed(action))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def recognise(gallery: Gallery, client: Client, files: list[Path]) -> list[bool]:
    library_seconds = server_seconds = differing = 0.0
    with ThreadPoolExecutor(CLIENTS) as clients:
        client.upload("/v1/recognize", file=files[0])
        for batch in (files[turn::ROUNDS] for turn in range(ROUNDS)):
            start = time.perf_counter()
            expected = gallery.recognize_many(batch)
            middle = time.perf_counter()
            answers = list(clients.map(lambda file: client.upload("/v1/recognize", file=file), batch))
            library_seconds += middle - start
            server_seconds += time.perf_counter() - middle
            for file, result, answer in zip(batch, expected, answers, strict=True):
                differing += json.loads(answer) != json.loads(json.dumps(result.as_dict() | {"path": file.name}))
    print(f"Pictures a second: library {len(files) / library_seconds:.1f}, server {len(files) / server_seconds:.1f}")
    return [
        target("Server's throughput over the library's", library_seconds / server_seconds, at_least=0.85),
        target("Answers that differ from the library's", differing, at_most=0),
    ]


def jobs_of(client: Client, files: list[Path], label: str) -> dict[str, Callable[[], object]]:
    """What the page sends for each job."""
    queries, numbers = cycle(files), count()
    scenes = cycle(sorted(unpacked("scenes/snacks/images").iterdir()))
    parts = cycle(sorted(unpacked("inspection/bottle/test").glob("*/*")))
    pile = ("pile", b"".join(client.upload("/v1/embed", file=file) for file in files[:24]))

    def teach() -> None:
        name = f"new {next(numbers)}"
        added = json.loads(client.upload("/v1/examples", label=name, file=next(queries)))
        ids = [example["id"] for example in added.get("examples", [])]
        removal = client.send("POST", "/v1/removals", json.dumps({"label": name, "examples": ids}).encode())
        if edit := json.loads(removal).get("id"):
            client.send("POST", f"/v1/history/{edit}/undo")
            client.send("POST", "/v1/removals", json.dumps({"label": name, "examples": ids}).encode())

    return {
        "find": lambda: client.upload("/v1/find", file=next(scenes)),
        "teach, remove, undo": teach,
        "inspect": lambda: client.upload("/v1/inspect", file=next(parts), overlay="true"),
        "recognise a pile": lambda: client.upload("/v1/recognize-many", vectors=pile),
        "sort": lambda: client.upload("/v1/sort", vectors=pile),
        "verify": lambda: client.upload("/v1/verify", file=next(queries), label=label),
        "check-up": lambda: client.send("GET", "/v1/check-up"),
        "browse": lambda: [client.send("GET", f"/v1/{path}") for path in ("state", "labels", "examples/1/thumbnail")],
    }


def mix(
    client: Client, server: psutil.Process, files: list[Path], label: str, seconds: float, rounds: int
) -> list[bool]:
    """Beside the clients, one more asks /healthz and one more recognises. A round ends once all have their answers."""
    jobs, plain = jobs_of(client, files, label), cycle(reversed(files))
    taken, turns = defaultdict[str, list[float]](list), cycle(jobs.items())
    memory, peaks = list[float](), list[float]()

    def recognise_one() -> None:
        client.upload("/v1/recognize", file=next(plain))

    def probe() -> None:
        client.send("GET", "/healthz")
        peaks.append(server.memory_info().rss / 2**20)

    def work(deadline: float) -> None:
        while time.perf_counter() < deadline:
            name, job = next(turns)
            taken[name].append(timed(job))

    alone = statistics.median(timed(recognise_one) for _ in range(9))
    for job in jobs.values():  # the first of each loads its graph
        job()
    for _ in range(rounds):
        with (
            repeating(probe, 0.1, taken["/healthz"]),
            repeating(recognise_one, 0.5, taken["recognise"]),
            ThreadPoolExecutor(CLIENTS) as clients,  # new connections, since the server closes idle ones
        ):
            list(clients.map(work, [time.perf_counter() + seconds / rounds] * CLIENTS))
        memory.append(server.memory_info().rss / 2**20)

    print(f"\n{'Mixed':20}{'times':>8}{'median s':>10}{'slowest s':>11}")
    for name, times in taken.items():
        print(f"{name:20}{len(times):8}{statistics.median(times):10.3f}{max(times):11.3f}")
    print(f"A recognition on the idle server: {alone:.3f} s. Statuses: {dict(Counter(client.statuses))}")
    print(f"Server memory after each round, MB: {', '.join(f'{mb:.0f}' for mb in memory)}")
    beside = statistics.median(taken["recognise"])
    return [
        target("Requests with a 5xx or no answer", sum(not 0 < status < 500 for status in client.statuses), at_most=0),
        target("A recognition's median time in the mix, over its time alone", beside / alone, at_most=8),
        target(
            "The same, over the median time of a find in the mix",
            beside / statistics.median(taken["find"]),
            at_most=0.25,
        ),
        target("Slowest /healthz probe, seconds", max(taken["/healthz"]), at_most=1),
        target("Server's peak memory, MB", max(*peaks, *memory), at_most=1500),
        target("Its memory after the last round over after the first", memory[-1] / memory[0], at_most=1.1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--requests", type=int, default=160, help="recognitions to compare with the library; 0 for none"
    )
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of the mix; memory is read after each")
    parser.add_argument("--seconds", type=float, default=24, help="for how long new mixed jobs are started")
    options = parser.parse_args()
    os.environ["LOOKALIKE_CACHE_MB"] = "0"
    logging.disable(logging.WARNING)  # advice on accuracy, which is not measured here
    queries = [file for files in zip(*by_label("grocery/test").values(), strict=False) for file in files]
    examples = {label: files[0] for label, files in islice(by_label("grocery/train").items(), 0, None, 2)}
    print(f"{machine()}; {CLIENTS} clients, {len(examples)} labels")
    with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "shop.db"), model=MODEL) as gallery:
        gallery.add_labelled(examples.items())
        gallery.threshold()
        with Inspector(Path(folder, "shop.inspector.db"), model=MODEL) as inspector:
            inspector.add_good(*sorted(unpacked("inspection/bottle/train/good").iterdir())[:4])
        command = [*LOOKALIKE, "serve", f"{folder}/shop.db", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                said = server.stderr.readline()
                if not (address := re.search(r"127\.0\.0\.1:\d+", said)):
                    sys.exit(said)
                threading.Thread(target=server.stderr.read, daemon=True).start()  # a full pipe would stop it
                client, met = Client(address.group()), []
                if options.requests:
                    met += recognise(gallery, client, list(islice(cycle(queries), max(options.requests, ROUNDS))))
                met += mix(client, psutil.Process(server.pid), queries, min(examples), options.seconds, options.rounds)
            finally:
                server.terminate()
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
