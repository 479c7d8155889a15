"""Runs a caller's JavaScript, in whichever form it was written, and brings its value back as JSON."""

import json
from typing import Any

from gateway_browser.session import Session
from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError
from gateway_common.nesting import shallow

MAX_RESULT_CHARS = 20_000_000

# The form is settled by compiling, never by running, so that nothing runs twice.
# A static block allows neither `return` nor `await`: what compiles there is plain statements.
_RUN = """async ([source, limit]) => {
  const AsyncFunction = (async () => {}).constructor;
  const compiled = body => { try { return new AsyncFunction(body); } catch { return null; } };
  const run = compiled(`return (${source.replace(/;\\s*$/, "")}\\n)`)
    ?? (compiled(`(class { static { ${source}\\n} })`) ? () => (0, eval)(source) : new AsyncFunction(source));
  let value = await run();
  if (typeof value === "function") value = await value();
  const json = JSON.stringify(value, (_, one) =>
    one instanceof Node ? one.outerHTML ?? one.textContent
    : one instanceof Map ? Object.fromEntries(one)
    : one instanceof Set || one instanceof NodeList || one instanceof HTMLCollection ? [...one]
    : one instanceof Error || one instanceof RegExp || typeof one === "bigint" ? String(one)
    : typeof one === "string" ? one.toWellFormed() : one) ?? "null";
  return json.length > limit ? null : json;
}"""


async def run_script(session: Session, source: str, seconds: float) -> Any:
    with browser_step("The script", seconds, "script_failed"):
        await session.secrets.admit_script(session.page)
        encoded = await session.page.evaluate(_RUN, [source, MAX_RESULT_CHARS])
    if encoded is None:
        raise ToolError("too_large", f"The script's value is over {MAX_RESULT_CHARS:,} characters. Return a part.")
    try:
        return session.secrets.hide_within(shallow(json.loads(encoded)))
    except (RecursionError, ValueError):
        raise ToolError("too_complex", "The script's value is nested too deeply. Return a part.") from None
