"""`check` exits with 0 unless Playwright's download is needed, and `download` fetches it."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from gateway_common.browser.find import find_executable
from gateway_common.browser.launch import download_command
from gateway_common.browser.settings import BrowserSettings
from gateway_common.errors import ToolError


def needs_download(settings: BrowserSettings) -> bool:
    if settings.cdp_url or not find_spec("playwright") or find_executable(settings):
        return False
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return not Path(getattr(playwright, settings.engine).executable_path).exists()


def main() -> int:
    downloads = sys.argv[1:] == ["download"]
    try:
        settings = BrowserSettings.load()
        return subprocess.call(download_command(settings)) if downloads else int(needs_download(settings))
    except ToolError as error:  # A download would not mend it.
        print(error, file=sys.stderr)
        return int(downloads)


if __name__ == "__main__":
    sys.exit(main())
