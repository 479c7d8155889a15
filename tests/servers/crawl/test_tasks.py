"""The shipped examples, found and called as a model does it in search mode, on sites that other programs made."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from gateway.processes.sandbox import support
from tests.servers.support.pdfs import pdf
from tests.servers.support.site import Site
from tests.support import pins
from tests.support.client import value
from tests.support.namespace import loopback_only, scratch_variables
from tests.support.world import World

pytestmark = pytest.mark.slow

FLASK_MANUAL = Path("/usr/share/doc/python-flask-doc/html")
TOPICS = ["acorns", "beetles", "clover", "dunes", "egrets", "ferns", "gorse", "herons", "ivy"]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("tasks"))
    crawl = {"use": "crawl", "config": {"allow_localhost": True, "host_delay": 0, "fetch_timeout": 120}}
    workflows = {name: {"use": name} for name in ("ask_site", "site_to_file")}
    world.configure({"crawl": crawl, "parsing": {"use": "parsing"}}, {"workflows": workflows}, expose="search")
    del world.env["UV_COMPILE_BYTECODE"]  # Each worker would compile what it imports.
    world.run("servers", "install", "crawl")
    with world.stack:
        yield world


def serve(world, folder):
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", folder]
    return f"http://127.0.0.1:{world.start_server(lambda port: ([*command, str(port)], {}))}"


def do(world, task, **arguments):
    """Search for the task, read about the best tool, and call it. That is three calls, which must say little."""
    client = world.connect()
    assert all(name.startswith("gateway_") for name in client.tools())
    results = [client.call("gateway_search_tools", {"query": task, "limit": 2})]
    name = next(hit["name"] for hit in value(results[0])["tools"] if hit["name"].startswith("workflow"))
    results.append(client.call("gateway_describe_tool", {"name": name}))
    results.append(client.call("gateway_call_tool", {"name": name, "arguments": arguments}))
    assert len(results) <= 5
    assert sum(len(block["text"]) for result in results for block in result["content"]) <= 5000
    assert not results[-1].get("isError"), results[-1]
    return value(results[-1])


def test_a_question_is_answered_from_a_whole_manual_with_its_address(world):
    if not FLASK_MANUAL.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install python-flask-doc.")
    with loopback_only():
        site = serve(world, FLASK_MANUAL)
        question = "How do I limit the size of an uploaded file?"
        found = do(world, "answer a question from a documentation site", url=site, question=question)
    assert found["complete"]
    assert found["pages"] >= len(list(FLASK_MANUAL.rglob("*.html"))) - 3  # Not the search form or the error page.
    answers = [each["url"] for each in found["passages"] if "MAX_CONTENT_LENGTH" in each["text"]]
    assert f"{site}/patterns/fileuploads.html" in answers


def test_a_blog_and_its_pdfs_go_into_one_file(world, tmp_path):
    packages, content = tmp_path / "packages", tmp_path / "content"
    install = ["pip", "install", "--quiet", "--python", sys.executable, "--target", packages, pins.PELICAN]
    subprocess.run([find_uv_bin(), *install], check=True)
    (content / "files").mkdir(parents=True)
    for day, topic in enumerate(TOPICS, 1):
        post = f"On {topic}\n{'#' * 20}\n\n:date: 2024-03-{day:02}\n:tags: walks\n\nWe counted {topic} all day."
        if day % 4 == 1:
            (content / "files" / f"{topic}.pdf").write_bytes(pdf(f"The full survey of {topic}"))
            post += f"\n\nSee `the survey <{{static}}/files/{topic}.pdf>`_."
        (content / f"{topic}.rst").write_text(post)
    (tmp_path / "settings.py").write_text("DEFAULT_PAGINATION = 3\nTIMEZONE = 'UTC'\nSITEURL = '/blog'")
    with loopback_only():
        build = [sys.executable, "-S", "-m", "pelican", content, "-s", "settings.py", "-o", "www/blog", "--quiet"]
        subprocess.run(build, cwd=tmp_path, env={**scratch_variables(tmp_path), "PYTHONPATH": packages}, check=True)
        site = serve(world, tmp_path / "www")
        saved = do(world, "put a blog and its PDFs in one file", url=f"{site}/blog", file="blog.md")
    assert (saved["complete"], saved["failures"]) == (True, 0)
    parts = Path(saved["path"]).read_text().split("---\nurl: ")[1:]
    pages = {part.partition("\n")[0].removeprefix(f"{site}/blog/"): part for part in parts}
    assert all(f"We counted {topic} all day." in pages[f"on-{topic}.html"] for topic in TOPICS)
    assert all(f"The full survey of {topic}" in pages[f"files/{topic}.pdf"] for topic in TOPICS[::4])


def test_in_a_sandbox_a_template_is_found_by_name_and_its_records_exported(world):
    if sys.platform != "linux" or support.landlock_version() < support.GUARDS_TRUNCATING or not support.library():
        pytest.skip("This needs Linux 6.2 or later, with Landlock.")
    settings = json.loads(world.config.read_text())
    settings["mcpServers"]["crawl"]["sandbox"] = True
    (config := world.folder / "sandboxed.json").write_text(json.dumps(settings))
    client = world.connect(env={"GATEWAY_CONFIG": str(config)})

    def call(tool, **arguments):
        return value(client.call("gateway_call_tool", {"name": f"crawl.{tool}", "arguments": arguments}))

    call("list")  # It is running before the first template is saved.
    (folder := world.home / "data/templates/templates").mkdir(parents=True)
    (folder / "one.json").write_text(json.dumps({"name": "Item", "regions": [{"name": "item", "selector_css": "b"}]}))
    with Site() as site:
        call("crawl", url=(url := site.add("/", "<b>Kettle</b>")), name="shop", template="Item")
    saved = Path(call("export", name="shop", format="records")["path"])
    assert json.loads(saved.read_text()) == {"source_url": url, "item": "Kettle"}
