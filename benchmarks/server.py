"""16 HTTP clients on loopback, against the library recognising the same pictures in its own process.

The vector cache is off on both sides. The two take turns, so that a change in the machine's speed meets both. The
clients share the server's cores, and their work counts against it.

    python benchmarks/server.py [--requests 2000]
"""

import argparse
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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from itertools import cycle, islice
from pathlib import Path

import psutil
from common import LOOKALIKE, by_label, machine, target

from lookalike import Gallery

CLIENTS = 16
ROUNDS = 5
BOUNDARY = "lookalike-benchmark-boundary"


@dataclass
class Watch:
    """Asks /healthz and reads the server's memory, ten times a second."""

    address: str
    server: psutil.Process
    seconds: list[float] = field(default_factory=list)
    failures: int = 0
    peak_mb: float = 0
    stop: threading.Event = field(default_factory=threading.Event)

    def run(self) -> None:
        connection = http.client.HTTPConnection(self.address, timeout=5)
        while not self.stop.wait(0.1):
            start = time.perf_counter()
            self.failures += exchange(connection, "GET", "/healthz") is None
            self.seconds.append(time.perf_counter() - start)
            self.peak_mb = max(self.peak_mb, self.memory_mb())

    def memory_mb(self) -> float:
        return self.server.memory_info().rss / 2**20


def exchange(connection: http.client.HTTPConnection, method: str, path: str, body: bytes | None = None) -> bytes | None:
    """The answer, or None for any failure."""
    try:
        connection.request(method, path, body, {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"})
        response = connection.getresponse()
        content = response.read()
    except (OSError, http.client.HTTPException):
        connection.close()
        return None
    return content if response.status == 200 else None


def ask_server(address: str, files: list[Path]) -> list[bytes | None]:
    own = threading.local()

    def ask(file: Path) -> bytes | None:
        if not hasattr(own, "connection"):
            own.connection = http.client.HTTPConnection(address, timeout=60)
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="{file.name}"\r\n\r\n'
        body = head.encode() + file.read_bytes() + f"\r\n--{BOUNDARY}--\r\n".encode()
        return exchange(own.connection, "POST", "/v1/recognize", body)

    with ThreadPoolExecutor(CLIENTS) as clients:
        return list(clients.map(ask, files))


def measure(gallery: Gallery, watch: Watch, files: list[Path]) -> bool:
    ask_server(watch.address, files[:CLIENTS])  # the library was warmed by enrolling
    library_seconds = server_seconds = errors = 0
    memory = []
    for batch in (files[turn::ROUNDS] for turn in range(ROUNDS)):
        start = time.perf_counter()
        expected = gallery.recognize_many(batch)
        library_seconds += time.perf_counter() - start

        watch.stop.clear()
        watcher = threading.Thread(target=watch.run)
        watcher.start()
        start = time.perf_counter()
        answers = ask_server(watch.address, batch)
        server_seconds += time.perf_counter() - start
        watch.stop.set()
        watcher.join()

        memory.append(watch.memory_mb())
        for file, result, answer in zip(batch, expected, answers, strict=True):
            errors += json.loads(answer or "null") != json.loads(json.dumps(asdict(result) | {"path": file.name}))

    print(f"{machine()}; {len(files):,} requests from {CLIENTS} clients")
    print(f"Pictures a second: library {len(files) / library_seconds:.1f}, server {len(files) / server_seconds:.1f}")
    print(f"Server memory after each round, MB: {', '.join(f'{mb:.0f}' for mb in memory)}")
    print(f"/healthz: {len(watch.seconds)} probes, median {statistics.median(watch.seconds) * 1000:.1f} ms")
    return all(
        [
            target("Server's throughput over the library's", library_seconds / server_seconds, at_least=0.85),
            target("Requests that failed, or differed from the library's answer", errors, at_most=0),
            target("Server's peak memory, MB", max(watch.peak_mb, *memory), at_most=1500),
            target("Its memory after the last round over after the first", memory[-1] / memory[0], at_most=1.1),
            target("/healthz probes that failed", watch.failures, at_most=0),
            target("Slowest /healthz probe, seconds", max(watch.seconds), at_most=1),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=2000)
    count = max(parser.parse_args().requests, ROUNDS * CLIENTS)
    os.environ["LOOKALIKE_CACHE_MB"] = "0"
    logging.disable(logging.WARNING)  # advice on accuracy, which is not measured here
    queries = [file for files in by_label("grocery/test").values() for file in files]
    with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "shop.db")) as gallery:
        gallery.add_labelled((label, files[0]) for label, files in by_label("grocery/train").items())
        gallery.threshold()
        command = [*LOOKALIKE, "serve", f"{folder}/shop.db", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                said = server.stderr.readline()
                if not (address := re.search(r"127\.0\.0\.1:\d+", said)):
                    sys.exit(said)
                watch = Watch(address.group(), psutil.Process(server.pid))
                is_met = measure(gallery, watch, list(islice(cycle(queries), count)))
            finally:
                server.terminate()
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
