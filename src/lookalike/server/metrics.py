"""What Prometheus is told. No label holds users' text, so the number of series is bounded."""

import time
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.finding import Scene
from lookalike.inspection import Inspection
from lookalike.reports.record import Record
from lookalike.results import Recognition
from lookalike.server.admission import Queue

_OUTCOMES = {
    "recognitions": ("recognised", "unknown"),
    "inspections": ("passed", "failed"),
    "finds": ("found", "nothing"),
}


class Metrics:
    def __init__(self, queue: Queue) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("lookalike_requests", "Requests answered", ["operation", "status"], registry=registry)
        self.seconds = Histogram("lookalike_request_seconds", "Time to answer", ["operation"], registry=registry)
        self._answers = {}
        for name, outcomes in _OUTCOMES.items():
            self._answers[name] = Counter(f"lookalike_{name}", "Pictures answered", ["outcome"], registry=registry)
            for outcome in outcomes:
                self._answers[name].labels(outcome)  # at 0 from the start, so that rates are defined
        waiting = Gauge("lookalike_queue_length", "Requests waiting or at work", registry=registry)
        waiting.set_function(lambda: queue.length)

    def count(self, result: Record) -> None:
        match result:
            case Recognition():
                name, is_good = "recognitions", result.label is not None
            case Inspection():
                name, is_good = "inspections", result.passed
            case Scene():
                name, is_good = "finds", bool(result.things)
            case _:
                return
        self._answers[name].labels(_OUTCOMES[name][not is_good]).inc()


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
