"""Tools for the files that go to a page, and come from it."""

from pathlib import Path
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from gateway_browser.downloads import Saved
from gateway_browser.session import PageState
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import Selector, SessionName, Timeout
from gateway_common.browser.elements import find_all
from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError
from gateway_common.filenames import allowed_file
from gateway_common.screenshots import belongs_to_another
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("browser")

_IS_FILE_FIELD = "element => (element.control ?? element).type === 'file'"


class Uploaded(PageState):
    uploaded: list[str]


class Listed(TypedDict):
    downloads: list[Saved]
    running: list[str]


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=300,
    examples=[Example({"selector": "input[type=file]", "paths": ["README.md"]}, {"uploaded": ["README.md"]})],
)
async def upload_file(
    call: Call[Sessions],
    selector: Annotated[Selector, "The file field, or the button that opens the dialog for choosing files."],
    paths: Annotated[
        Annotated[list[str], Field(min_length=1, max_length=100)] | str,
        "Files inside this server's allowed_dirs, or that this session downloaded.",
    ],
    timeout: Timeout = 5000,
    session: SessionName = None,
) -> Uploaded:
    """Attach local files to a file field of a form on the open browser page. Then submit the form, unless the page
    uploads them by itself."""
    async with call.state.use(call, session, acts=True) as current:
        allowed = [*call.state.settings.allowed_dirs, *(Path(saved["path"]) for saved in current.downloads.saved)]
        files = [allowed_file(path, allowed) for path in ([paths] if isinstance(paths, str) else paths)]
        if any(belongs_to_another(file, call.caller) for file in files):
            raise ToolError("invalid_path", "One of the files belongs to another caller. Give only your own.")
        found = await find_all(current.page, selector, timeout / 1000, visible=False)  # Most sites hide the field.
        with current.acting(f"Attaching files to {selector!r}"):
            element = (shown if await (shown := found.filter(visible=True)).count() else found).first
            is_field = await element.evaluate(_IS_FILE_FIELD)
            if is_field:
                await element.set_input_files(files)
        if not is_field:
            try:
                with browser_step(f"Clicking {selector!r}", timeout / 1000, "action_failed"):
                    async with current.page.expect_file_chooser(timeout=timeout) as opening:
                        await element.click(timeout=timeout)
                    chooser = await opening.value
            except ToolError as error:
                if error.code != "timeout":
                    raise
                problem = f"{selector!r} is no file field, and clicking it opened no dialog for files."
                raise ToolError("action_failed", f"{problem} Try input[type=file].") from None
            with current.acting(f"Attaching files to {selector!r}"):
                await chooser.set_files(files)
        return Uploaded(**await current.after_action(), uploaded=[file.name for file in files])


@tools.tool(read_only=True, open_world=False, time_ms=50, examples=[Example({}, {"running": []})])
async def get_downloads(
    call: Call[Sessions],
    timeout: Annotated[Timeout, "Milliseconds to wait for those that are still running."] = 30_000,
    session: SessionName = None,
) -> Listed:
    """List the files that the open browser page has downloaded, with their paths on disk. A click that starts a
    download already gives it; call this for one that took longer."""
    async with call.state.use(call, session) as current:
        await current.downloads.wait(timeout / 1000)
        current.downloads.unreported()
        running = [current.secrets.shorten(download.url) for download in current.downloads.running]
        return Listed(downloads=current.downloads.saved, running=running)
