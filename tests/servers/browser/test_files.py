import itertools
from pathlib import Path

import anyio
import pytest

from tests.servers.support.browser import call_as, held
from tests.servers.support.site import Reply, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

FORM = """<form method=post action=/sent enctype=multipart/form-data>
<input type=file name=files id=pick multiple hidden>
<button type=button id=choose onclick="pick.click()">Choose</button><button id=send>Send</button></form><p>Text</p>"""


def attachment(body, name):
    return Reply(body, headers={"Content-Disposition": f'attachment; filename="{name}"'})


async def telling(browser, page, words, caller="owner"):
    """The first reply, from `page` on, with those words. A busy browser may tell of a download a call late."""
    with anyio.fail_after(120):
        while words not in str(page):
            page = await call_as(caller, browser, "snapshot")
    return page


async def test_files_go_into_a_hidden_field_or_through_its_button(browser, site, show, folder):
    paths = [folder / "allowed" / name for name in ("Zoë 1.txt", "b.txt")]
    for path in paths:
        path.write_text(f"Inside {path.name}", "utf-8")
    site.add("/sent", "Thanks")
    for selector in ("#pick", "#choose"):
        await show(FORM)
        page = await browser.call("upload_file", selector=selector, paths=list(map(str, paths)))
        assert page["uploaded"] == ["Zoë 1.txt", "b.txt"]
        site.requests.clear()
        await browser.call("click", selector="#send")
        assert all(path.read_bytes() in site.requests[site.paths.index("/sent")].body for path in paths)
    await show(FORM)
    assert "no file field" in await browser.failure("upload_file", selector="p", paths=str(paths[0]), timeout=500)


async def test_no_path_leads_out_of_the_allowed_folders(browser, show, folder):
    allowed, private = folder / "allowed", folder / "allowed-not" / "private.txt"
    private.parent.mkdir()
    private.write_text("private")
    (allowed / "link.txt").symlink_to(private)
    (allowed / "linked").symlink_to(private.parent)
    await show(FORM)
    for path in (private, allowed / "../allowed-not/private.txt", allowed / "link.txt", allowed / "linked/private.txt"):
        assert "outside allowed_dirs" in await browser.failure("upload_file", selector="#pick", paths=str(path))
    assert "no file at" in await browser.failure("upload_file", selector="#pick", paths=str(allowed))
    assert await browser.call("execute_script", script="pick.files.length") == 0


async def test_a_download_is_saved_under_a_free_name_and_the_page_stays(browser, site, show, folder):
    url = site.add("/file", attachment("a,b", "../report.csv"))
    site.add("/latest", redirect("/file"))
    await show(f"<title>Files</title><a href=/latest>Get</a>{FORM}")
    steps = {"click": {"selector": "a"}, "navigate": {"url": url}}
    pages = [await telling(browser, await browser.call(tool, **given), "'downloads'") for tool, given in steps.items()]
    assert [(page["title"], page["status"]) for page in pages] == [("Files", 200)] * 2
    first, second = (Path(saved["path"]) for page in pages for saved in page["downloads"])
    assert (first.parent, first.read_text(), second.name) == (folder / "downloads", "a,b", f"{first.stem}-2.csv")
    assert (await browser.call("upload_file", selector="#pick", paths=str(first)))["uploaded"] == [first.name]

    page = await call_as("guest", browser, "navigate", url=url)
    [theirs] = (await telling(browser, page, "'downloads'", "guest"))["downloads"]
    assert Path(theirs["path"]).parent.parent == folder / "downloads"
    refusal = await call_as("guest", browser, "upload_file", selector="input", paths=str(first))
    assert refusal["error"] == "invalid_path"


async def test_a_slow_download_can_be_waited_for_and_an_endless_one_is_stopped(browser, site, show, folder):
    with held(b"end") as ending:
        site.add("/slow", attachment(itertools.chain([b"x" * 5000], map(ending, [None])), "slow.bin"))
        await show("<a href=/slow>Get</a>")
        await browser.call("execute_script", script="document.links[0].click()")
        with anyio.fail_after(120):
            while not (await browser.call("get_downloads", timeout=100))["running"]:
                pass
        assert "still running" in (await browser.call("hover", selector="a"))["warnings"][0]
    assert (await browser.call("get_downloads"))["downloads"][-1]["bytes"] == 5003

    page = await browser.call("navigate", url=site.add("/all", attachment(itertools.repeat(b"x" * 9999), "all.bin")))
    await telling(browser, page, "over max_download_bytes")
    assert not [*folder.rglob("all.bin"), *folder.rglob("*.partial")]
