"""What Prometheus is told. No label holds users' text, so the number of series is bounded."""

import time
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.collection.stores.answers import Answer
from lookalike.server.admission import Queue

_COUNTERS = {
    "recognize": ("recognitions", "recognised", "unknown"),
    "inspect": ("inspections", "passed", "failed"),
    "find": ("finds", "found", "nothing"),
}


class Metrics:
    def __init__(self, queue: Queue) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("lookalike_requests", "Requests answered", ["operation", "status"], registry=registry)
        self.seconds = Histogram("lookalike_request_seconds", "Time to answer", ["operation"], registry=registry)
        self._answers = {}
        for job, (name, *outcomes) in _COUNTERS.items():
            self._answers[job] = Counter(f"lookalike_{name}", "Pictures answered", ["outcome"], registry=registry)
            for outcome in outcomes:
                self._answers[job].labels(outcome)  # at 0 from the start, so that rates are defined
        waiting = Gauge("lookalike_queue_length", "Requests waiting or at work", registry=registry)
        waiting.set_function(lambda: queue.length)

    def count(self, answer: Answer) -> None:
        self._answers[answer.job].labels(answer.outcome).inc()


@dataclass
class Measuring:
    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_noting_status)
        finally:
            operation = getattr(scope.get("route"), "name", None) or "other"
            self.metrics.requests.labels(operation, status).inc()
            self.metrics.seconds.labels(operation).observe(time.perf_counter() - start)
