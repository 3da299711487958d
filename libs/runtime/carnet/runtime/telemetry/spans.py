"""Spans and durations, which cost next to nothing until an exporter is installed."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.metrics import Histogram
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from carnet.contracts.errors import CarnetError

Kind = Literal["internal", "server", "client", "producer", "consumer"]
Attributes = Mapping[str, str | int | float | bool]

_W3C = TraceContextTextMapPropagator()
NO_SPAN = contextlib.nullcontext(trace.INVALID_SPAN)


@dataclass(frozen=True)
class Instruments:
    tracer: Tracer
    durations: Histogram


_instruments: Instruments | None = None


@contextlib.contextmanager
def recording_with(instruments: Instruments) -> Iterator[None]:
    """The tracer is not made global: libraries would add spans of their own, with whole URLs in them."""
    global _instruments
    before, _instruments = _instruments, instruments
    try:
        yield
    finally:
        _instruments = before


def is_recording() -> bool:
    return _instruments is not None


def error_type(error: BaseException) -> str:
    return error.code if isinstance(error, CarnetError) else type(error).__qualname__


def span(
    name: str,
    *,
    kind: Kind = "internal",
    attributes: Attributes | None = None,
    parent: Mapping[str, str] | None = None,
    timed: bool = False,
) -> AbstractContextManager[Span]:
    """Trace a block, under the current span or under the `traceparent` in `parent`'s headers.

    Names and attributes are fixed words, ids and numbers. `timed` also records the duration, labelled with the
    attributes, which must then have few values.
    """
    if _instruments is None:
        return NO_SPAN
    return _recorded(_instruments, name, kind, attributes or {}, parent, timed)


@contextlib.contextmanager
def _recorded(
    instruments: Instruments,
    name: str,
    kind: Kind,
    attributes: Attributes,
    parent: Mapping[str, str] | None,
    timed: bool,
) -> Iterator[Span]:
    # `tracestate` and baggage are left behind: a client can put any text in them.
    context = None if parent is None else _W3C.extract({"traceparent": parent.get("traceparent", "")}, Context())
    labels, started = {**attributes, "span.kind": kind}, time.perf_counter()
    with instruments.tracer.start_as_current_span(
        name, context, SpanKind[kind.upper()], attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            labels["error.type"] = error_type(error)
            current.set_attribute("error.type", labels["error.type"])
            if not isinstance(error, CarnetError) or error.status >= 500:  # a refusal is not a failure
                current.set_status(StatusCode.ERROR)
            raise
        finally:
            if timed:
                instruments.durations.record(time.perf_counter() - started, labels)


def trace_headers() -> dict[str, str]:
    """The current span as W3C headers, which are none when nothing is traced."""
    headers: dict[str, str] = {}
    if _instruments is not None:
        _W3C.inject(headers)
    return headers


def traceparent() -> str | None:
    return trace_headers().get("traceparent")
