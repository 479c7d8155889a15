"""The work of scripts/generate, inside the project's environment."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import _references
from _environment import ROOT

from gateway import ConsentAnswer, ConsentRequest, Gateway
from gateway.children.snapshot import Snapshot
from gateway.settings.manifests import Manifest, manifests
from gateway.settings.models import ConfigFile


async def say_yes(request: ConsentRequest) -> ConsentAnswer:
    return ConsentAnswer(install=True)


async def snapshot_of(manifest: Manifest) -> Snapshot:
    """A bundled server runs from the checkout, which is what its install will hold."""
    from_checkout = {"command": sys.executable, "args": ["-m", f"gateway_{manifest.name}"], "startTimeout": 120}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(
            json.dumps({"mcpServers": {"it": from_checkout if manifest.bundled else {"use": manifest.name}}})
        )
        gateway = Gateway.from_config(config, home=folder, on_consent=say_yes)
        gateway.open()
        try:
            child = gateway.supervisor.children["it"]
            await gateway.supervisor.meet(child, gateway.caller)
            assert child.known.snapshot
            return child.known.snapshot
        finally:
            await gateway.close()


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def files(names: list[str]) -> Iterator[tuple[str, str]]:
    known = manifests()
    for manifest in [known[name] for name in names] or [one for one in known.values() if one.bundled]:
        snapshot = asyncio.run(snapshot_of(manifest))
        yield f"registry/snapshots/{manifest.name}.json", as_json(snapshot.model_dump())
        if manifest.bundled:
            yield f"docs/reference/tools/{manifest.name}.md", _references.tools(manifest, snapshot)
    if not names:
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **ConfigFile.model_json_schema()}
        yield "config/mcp_config.schema.json", as_json(schema)
        yield "docs/reference/config.md", _references.config(schema)
        yield "docs/reference/cli.md", _references.cli()


def main() -> None:
    stale = []
    for name, text in files([argument for argument in sys.argv[1:] if argument != "--check"]):
        path = ROOT / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            stale.append(name)
            if "--check" not in sys.argv:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
                print(f"Wrote {name}")
    if stale and "--check" in sys.argv:
        sys.exit(f"Stale: {', '.join(stale)}. Run scripts/generate.")


main()
