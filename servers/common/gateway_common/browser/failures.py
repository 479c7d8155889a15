"""Playwright's errors, as coded ones."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from gateway_common.errors import ToolError

_GONE = re.compile(r"has been closed|(Target|Page) crashed|Target closed|(Connection|Browser) closed")
_GRACE_SECONDS = 2  # Lets Playwright's own timeout, which says more, come first.


def first_line(message: str) -> str:
    """Playwright's reason, without the name of its method and its call log."""
    return re.sub(r"^\w+\.\w+: ", "", message.strip()).partition("\n")[0][:300].rstrip(".")


@contextmanager
def browser_step(doing: str, seconds: float, code: str = "browser_failed") -> Iterator[None]:
    """Bound some Playwright calls, and give their failures a code. Many have no timeout, and wait on a busy page."""
    from playwright.async_api import Error
    from playwright.async_api import TimeoutError as PlaywrightTimeout

    try:
        with anyio.fail_after(seconds + _GRACE_SECONDS):
            yield
    except (TimeoutError, PlaywrightTimeout) as error:
        raise ToolError("timeout", f"{doing} took over {seconds:g} seconds. Try again, or allow longer.") from error
    except Exception as error:
        if not isinstance(error, ToolError) and _GONE.search(first_line(str(error))):
            raise ToolError("page_lost", "The page was closed, or the browser crashed. Load it again.") from error
        if isinstance(error, Error):
            raise ToolError(code, f"{doing} failed: {first_line(error.message)}.") from error
        raise
