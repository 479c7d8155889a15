"""A gateway that runs for long: it follows its config, and is watched from outside where that is asked for."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import AsyncIterator, Iterator

from gateway.core import Gateway
from gateway.observability.call_log import CallLog
from gateway.observability.tracing import traced
from gateway.settings.config import Config
from gateway.tools.registries import Warn

logger = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serving(config: Config, warn: Warn = logger.warning) -> AsyncIterator[Gateway]:
    gateway = Gateway(config, warn=warn)
    try:
        gateway.follow_config()
        if config.settings.record_calls:
            gateway.pipeline.record.observers.append(CallLog(config.source.home.logs))
        with traced(gateway.pipeline):
            yield gateway
    finally:
        await gateway.close()


@contextlib.contextmanager
def recording_calls(gateway: Gateway) -> Iterator[None]:
    """For as long as HTTP is served, calls are recorded unless `recordCalls` says otherwise."""
    observers, config = gateway.pipeline.record.observers, gateway.config
    if config.settings.record_calls is not None or any(isinstance(one, CallLog) for one in observers):
        yield
        return
    observers.append(log := CallLog(config.source.home.logs))
    try:
        yield
    finally:
        observers.remove(log)
