"""Serves a task's metrics on one address, until those who follow it have its last figures."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app

from pacenote._core.core_settings import METRICS_LINGER
from pacenote._core.engine.control import Control
from pacenote._core.engine.observer import Observer, together
from pacenote._core.monitoring.listener import Listener
from pacenote._core.monitoring.metrics import LiveMetrics

_MOST_SCRAPERS = 100
_POLL_SECONDS = 0.02


@contextmanager
def serving_metrics(address: str, display: Observer, control: Control) -> Iterator[Observer]:
    """Gives the observer for the task, which passes all on to ``display`` too."""
    endpoint = _Endpoint()
    with closing(Listener(address, endpoint.answer)) as listener:
        display.metrics_served(listener.url)
        yield together(endpoint.metrics, display)
        end = time.monotonic()
        # Without this wait, the verdict and the last iterations would never be seen.
        if endpoint.awaits_scrape(end):
            display.phase("", "waiting for the last scrape of its metrics")
        while endpoint.awaits_scrape(end) and not control.signal:
            time.sleep(_POLL_SECONDS)


class _Scrape(NamedTuple):
    began: float
    patience: float
    """How long after it the same scraper's next one can be expected at the latest."""


class _Endpoint:
    """Answers scrapes, and notes who comes how often."""

    def __init__(self) -> None:
        self.metrics = LiveMetrics()
        self._linger = METRICS_LINGER.get()
        self._latest: dict[tuple[str, str], _Scrape] = {}
        registry = CollectorRegistry()
        registry.register(self.metrics)
        self._app = make_wsgi_app(registry)

    def awaits_scrape(self, end: float) -> bool:
        """Whether a scraper that has not been here since ``end`` can still be expected."""
        now = time.monotonic()
        return now < end + self._linger and any(
            each.began < end and now < each.began + each.patience
            for each in self._latest.copy().values()
        )

    def answer(self, request: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        began = time.monotonic()
        yield from self._app(request, start_response)
        # Only now has the answer been sent.
        scraper = request["REMOTE_ADDR"], request.get("HTTP_USER_AGENT", "")
        if earlier := self._latest.get(scraper):
            self._latest[scraper] = _Scrape(began, 1.5 * (began - earlier.began) + 1)
        elif len(self._latest) < _MOST_SCRAPERS:
            # Prometheus will come again, though nothing says when. A person with curl may not.
            regular = "HTTP_X_PROMETHEUS_SCRAPE_TIMEOUT_SECONDS" in request
            self._latest[scraper] = _Scrape(began, self._linger if regular else 0)
