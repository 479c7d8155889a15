import json
import re
import subprocess
import sys

import json5
import pytest

from tests.support.world import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(
            r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", page.read_text())
        ):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            broken += [f"{page.name}: {name}#{anchor}"] * (not target.exists() or anchor not in {"", *anchors})
    assert not broken


def test_the_example_configs_and_workflow_load(world):
    world.env |= {"MY_KEY": "key", "TOKEN": "token"}
    manual, team = block("configuration.md", "jsonc"), (ROOT / "config/team.example.jsonc").read_text()
    for document in map(json5.loads, (manual, team)):
        document["workflows"] = {"headings": json.loads(block("workflows.md", "json"))}
        world.configure({}).config.write_text(json.dumps(document))
        assert not world.run("servers", "list").stderr


@pytest.mark.slow
def test_the_python_example_runs(world):
    command = [sys.executable, "-c", block("python.md", "python")]
    assert subprocess.run(command, env=world.env, capture_output=True, text=True).stdout.split() == ["Hello", "2"]
