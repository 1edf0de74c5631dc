"""What Prometheus reads."""

import os

import prometheus_client as prometheus
from prometheus_client import multiprocess


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        self.requests = prometheus.Counter(
            "stopwise_requests", "Requests answered", ["method", "route", "status"], registry=registry
        )
        self.seconds = prometheus.Histogram("stopwise_request_seconds", "Time to answer", ["route"], registry=registry)
        self.sessions = prometheus.Counter("stopwise_sessions", "Sessions created", ["test"], registry=registry)
        self.answers = prometheus.Counter("stopwise_answers", "Answers and skips recorded", ["test"], registry=registry)

    def text(self) -> bytes:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            registry = prometheus.CollectorRegistry()
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return prometheus.generate_latest(registry)
