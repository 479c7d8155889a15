"""Tools that fill in forms."""

from typing import Annotated

from pydantic import BaseModel, Field

from gateway_browser.fields import choose, fill, find_field
from gateway_browser.session import PageState
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import Selector, SessionName, Timeout
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("browser")

Value = str | bool | int | float


class Entry(BaseModel, extra="forbid"):
    selector: str = Field(min_length=1)
    value: Value | None = None
    secret: str | None = None


class Filled(PageState):
    filled: int


class Selected(PageState):
    selected: list[str]


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=300,
    examples=[Example({"selector": "input[name=q]", "value": "blue widget"}, {"filled": 1})],
)
async def fill_form(
    call: Call[Sessions],
    selector: Annotated[str | None, "The field: a CSS selector, or a reference such as e12 from snapshot."] = None,
    value: Annotated[Value | None, "Text, an option of a list or radio group, or true or false for a checkbox."] = None,
    secret: Annotated[str | None, "In place of value: the name of a password that the user configured."] = None,
    fields: Annotated[list[Entry] | None, Field(max_length=100), "Several fields to fill, in order."] = None,
    submit: Annotated[bool, "Then press Enter in the last field."] = False,
    timeout: Timeout = 5000,
    session: SessionName = None,
) -> Filled:
    """Type into form fields on the open browser page, such as a search box or a login form. A configured secret is
    typed without being shown, and only into its own site."""
    entries = [*([Entry(selector=selector, value=value, secret=secret)] if selector else []), *(fields or [])]
    is_stray = not selector and (value, secret) != (None, None)
    if not entries or is_stray or any((entry.value is None) == (entry.secret is None) for entry in entries):
        raise ToolError("invalid_arguments", "Give each field a selector, and either a value or a secret.")
    async with call.state.use(call, session, acts=True) as current:
        for done, entry in enumerate(entries, 1):
            field = await find_field(current.page, entry.selector, timeout)
            text = str(entry.value).lower() if isinstance(entry.value, bool) else str(entry.value)
            await fill(current, field, text, entry.secret, timeout)
            await call.progress(done, len(entries))
        if submit:
            with current.acting("Submitting the form"):
                await field.element.press("Enter")
        return Filled(**await current.after_action(), filled=len(entries))


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=200,
    examples=[Example({"selector": "select[name=size]", "value": "Large"}, {"selected": ["Large"]})],
)
async def select_option(
    call: Call[Sessions],
    selector: Selector,
    value: Annotated[str | int | list[str | int], "An option's value or label, or several for a multiple choice."],
    timeout: Timeout = 5000,
    session: SessionName = None,
) -> Selected:
    """Choose from a drop-down list (a select element) on the open browser page."""
    async with call.state.use(call, session, acts=True) as current:
        field = await find_field(current.page, selector, timeout)
        if field.kind != "select":
            raise ToolError("action_failed", f"{selector!r} is not a select element. Click it, then its option.")
        labels = await choose(field, [str(one) for one in (value if isinstance(value, list) else [value])], timeout)
        return Selected(**await current.after_action(), selected=[current.secrets.hide(label) for label in labels])
